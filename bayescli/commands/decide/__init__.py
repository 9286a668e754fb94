"""`bayescli decide`."""
