"""Names that the benchmark still imports."""
