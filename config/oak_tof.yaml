# Luxonis OAK-D ToF (depthai-ros). Start the driver with tof.i_enable_optical_correction:=true, which gives z.
# Written from the driver's source, and not yet tried on hardware. docs/cameras.md lists the topics.
/**:
  ros__parameters:
    tof:
      scale: 0.001
      radial: false
      # The device undistorts depth, although its CameraInfo still carries D.
      rectified: true
