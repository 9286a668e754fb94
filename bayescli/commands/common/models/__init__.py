"""What `regress`, `laplace` and `loo` share: ways to a `Fitted`, and one report for any of them."""
