# Orbbec Femto Bolt and Mega (OrbbecSDK_ROS2), with depth_registration left false.
# Written from the driver's source, and not yet tried on hardware. docs/cameras.md lists the topics.
/**:
  ros__parameters:
    tof:
      scale: 0.001
      radial: false
      # sure_range_m stays 0: a cell that is saturated, too near or unlit reads 0, as a silent one does.
      # Specified as 11 mm plus 0.1%, which is this at 1 m.
      accuracy: 0.012
