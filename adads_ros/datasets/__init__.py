"""Frames with truth, in the layouts that their publishers use. Training and evaluation share these."""
