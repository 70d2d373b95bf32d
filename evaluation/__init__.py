"""Scoring results. Nothing here is trained against, or shares features with the critic."""
