"""Training of the shipped weights. It imports the library, never the reverse."""
