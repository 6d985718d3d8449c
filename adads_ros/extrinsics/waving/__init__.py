"""For a rig that stands still: the zones that read near must lie on what has changed in the colour image."""
