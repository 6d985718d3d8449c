"""Depth followed from the frame that it was made for to later colour frames."""
