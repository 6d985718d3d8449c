"""The networks and the two AdaDS stages, on tensors."""
