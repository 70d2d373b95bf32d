"""The shipped weights, and what is known about each file."""
