"""League tables: draws of each competitor's true value, and the ranks that they imply."""
