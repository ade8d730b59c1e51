"""Change between visits, measured on arrays in their half-way space."""
