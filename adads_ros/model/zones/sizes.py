"""The zones model sees every view as a square of one size."""

SIDE = 192
"""In pixels."""
BLOCK = 6
PLACES = SIDE // BLOCK
"""The first stage answers for the centre of each block of pixels: this many along a side."""
TOKENS, WIDTH = 16, 384
"""The backbone gives this many tokens along a side, each with this many channels."""
MAX_ZONES = 10
"""Along a side, of the sensors that it is trained for."""
