# ST VL53L5CX and VL53L7CX (vl53l5cx_ros2). It has no colour camera, so give tof.pose or TF.
# By default the driver stays inactive, ranges 4x4 zones once a second, and passes failed zones on as distances.
# docs/cameras.md has a file for it that mends these.
# Written from the driver's source, and not yet tried on hardware. docs/cameras.md lists the topics.
/**:
  ros__parameters:
    tof:
      # The driver publishes best effort.
      reliable: false
      scale: 1.0
      radial: false
      max_range_m: 4.0
      # The least in the VL53L5CX's data sheet: grey, in a corner zone, in daylight. docs/avoiding-obstacles.md
      # says how to measure your own, which indoors is often more.
      sure_range_m: 0.3
      # About 5% beyond 20 cm, indoors. It is worse on dark things and in daylight.
      accuracy: 0.05
    sync:
      # Its stamp is the time of the poll, at 15 Hz or less.
      tolerance_s: 0.04
