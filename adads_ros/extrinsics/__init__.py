"""The pose and the clock offset between the two cameras, from a recording. Needs no target."""
