# Azure Kinect (Azure_Kinect_ROS_Driver): depth/image_raw, not depth_to_rgb. Either depth_unit works.
# Written from the driver's source, and not yet tried on hardware. docs/cameras.md lists the topics.
/**:
  ros__parameters:
    # The driver's default of 2048x1536 takes a CPU most of a second. output.scale: 0.5 is much quicker.
    max_age_s: 3.0
    tof:
      radial: false
      # sure_range_m stays 0: a cell that is saturated, too near or unlit reads 0, as a silent one does.
      # Specified as 11 mm plus 0.1%, which is this at 1 m.
      accuracy: 0.012
