"""Actions, decision rules and estimates that minimise an expected loss."""
