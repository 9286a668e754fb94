"""Turns the option classes into a command line: parsing, help, completions and dispatch."""
