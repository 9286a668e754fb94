"""`bayescli compare`."""
