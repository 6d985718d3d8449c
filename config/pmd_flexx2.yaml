# pmd flexx2 (pmd-royale-ros). It has no colour camera, so give tof.pose or TF.
# Written from the driver's source, and not yet tried on hardware. docs/cameras.md lists the topics.
/**:
  ros__parameters:
    tof:
      scale: 1.0
      radial: false
