"""Stage 2: the photo's surfaces, and the new light on them."""
