"""Arrays in, depth and uncertainty out: devices, precision and back ends."""
