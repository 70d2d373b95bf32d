"""Stage 5: glass, the rooms behind it, and their lights."""
