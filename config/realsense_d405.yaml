# RealSense D405 (realsense-ros). Its colour is not rectified, though drivers before 4.57.4 call it image_rect_raw.
# Written from the driver's source, and not yet tried on hardware. docs/cameras.md lists the topics.
/**:
  ros__parameters:
    tof:
      radial: false
      rectified: true
      # Specified as 2% at 50 cm.
      accuracy: 0.02
