"""Series in time: forecasts, the impact of an event, and changes.

A series is an array with one value for each step of its calendar, and NaN where it is unknown.
"""
