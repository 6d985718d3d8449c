"""Offline training: rendered scenes, sensor faults, losses and the trainer."""
