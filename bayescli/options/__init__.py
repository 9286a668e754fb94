"""What each command accepts. Standard library only, so that help never loads NumPy."""
