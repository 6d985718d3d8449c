# A start for your own parameter file. These are the defaults; docs/node.md lists every parameter.
/**:
  ros__parameters:
    model: auto
    device: auto
    max_age_s: 0.5
    tof:
      # True only if both images have exactly the same field of view.
      registered: false
      radial: false
      # Without /tf_static, give the ToF's pose in the colour optical frame. ROS wants a point in every number.
      # pose: [0.05, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0]
    sync:
      tolerance_s: 0.025
    output:
      scale: 1.0
    cloud:
      stride: 4
