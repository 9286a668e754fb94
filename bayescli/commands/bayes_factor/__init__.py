"""`bayescli bayes-factor`."""
