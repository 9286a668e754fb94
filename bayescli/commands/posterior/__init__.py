"""`bayescli posterior`."""
