# Analog Devices ADTF3175D (adi_3dtof_adtf31xx). It has no colour camera, so give tof.pose or TF.
# Written from the driver's source, and not yet tried on hardware. docs/cameras.md lists the topics.
/**:
  ros__parameters:
    tof:
      # `compressed` for depth_image/compressedDepth.
      transport: raw
      scale: 0.001
      radial: true
