"""How depth outlines lie on colour edges: each frame's small displacement, and a calibration that is wrong."""
