"""Which depth the readings bear out: each pixel's state, the surfaces that were measured, and the cloud."""
