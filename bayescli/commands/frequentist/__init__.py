"""`bayescli frequentist`."""
