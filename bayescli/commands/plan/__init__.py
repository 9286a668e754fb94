"""`bayescli plan`."""
