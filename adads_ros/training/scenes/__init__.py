"""A procedural 3D renderer, so that training needs no download."""
