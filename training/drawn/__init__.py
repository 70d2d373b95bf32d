"""Drawn training pictures, whose labels are exact."""
