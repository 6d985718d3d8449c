"""For a rig that moves: the steps in the ToF's depth must lie on edges of the colour image."""
