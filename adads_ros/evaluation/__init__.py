"""How good depth is: metrics, and the methods to compare with."""
