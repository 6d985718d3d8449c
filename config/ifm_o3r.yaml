# ifm O3R (ifm3d-ros2): `distance` of a 3D port, and `rgb` of the same head's 2D port.
# Written from the driver's source, and not yet tried on hardware. docs/cameras.md lists the topics.
/**:
  ros__parameters:
    rgb:
      transport: compressed
    tof:
      scale: 1.0
      radial: true
      # Bit 0 of `confidence` marks an invalid pixel, but its distance is 0 then too, so it is not needed.
    sync:
      # The two ports run freely, at 20 Hz or less.
      tolerance_s: 0.03
