"""Every command as a Python function, which `bayescli` hands out by name."""
