"""Looks: the light and sky of a time of day, as small immutable values."""
