# For adads_demo_camera and `adads demo`, whose depth has the photograph's field of view.
/**:
  ros__parameters:
    max_age_s: 10.0
    rgb:
      reliable: true
    tof:
      reliable: true
      registered: true
    cloud:
      stride: 2
