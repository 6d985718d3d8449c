"""Our model for multizone sensors, whose few readings leave the shapes to the photograph."""
