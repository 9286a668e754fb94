"""`bayescli hierarchical`."""
