# ifm O3R (ifm3d-ros2 1.3.0 or later): `distance` of a 3D port, and `rgb` of the same head's 2D port.
# Written from the driver's source, and not yet tried on hardware. docs/cameras.md lists the topics.
/**:
  ros__parameters:
    rgb:
      transport: compressed
      # The driver copies ifm's unprojection polynomial into D, for plumb_bob and equidistant alike.
      distortion: pixel_to_ray
    tof:
      distortion: pixel_to_ray
      scale: 1.0
      radial: true
      # Bit 0 of `confidence` marks an invalid pixel, but its distance is 0 then too, so it is not needed.
    sync:
      # The two ports run freely, at 20 Hz or less.
      tolerance_s: 0.03
