"""Checks of a fit against its rows, and repairs of least squares. All are functions of arrays."""
