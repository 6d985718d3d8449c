# Luxonis OAK-D ToF (depthai-ros for DepthAI 2). Set the driver's tof.i_enable_optical_correction, which gives z.
# Its `rgbtof` pipeline moves depth into the colour camera but still sends the ToF's CameraInfo,
# which is therefore not used.
# Written from the driver's source, and not yet tried on hardware. docs/cameras.md lists the topics.
/**:
  ros__parameters:
    tof:
      scale: 0.001
      radial: false
      registered: true
      # The device undistorts depth, although the colour image is not.
      rectified: true
      # Specified as 1% indoors, and 2% outdoors.
      accuracy: 0.01
