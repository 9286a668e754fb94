"""Models that users write themselves: their graph, their density, and the ways to solve them."""
