"""Cameras, the pose between them, and images brought from one to the other."""
