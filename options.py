"""The choices that every interface offers. It imports nothing, so `--help` is quick."""

SKY_SOURCES = ("auto", "painted", "reference", "photo")
BLENDS = ("affine", "poisson")
TIMES = ("golden", "blue", "night")
PRESETS = (
    "golden",
    "golden-amber",
    "golden-rose",
    "blue",
    "blue-cobalt",
    "blue-violet",
    "night",
    "night-moonlit",
    "night-city",
)
# Each network's steps and batch, as the shipped weights had them.
TRAINING = {
    "segmenter": (11000, 8),
    "matte": (10000, 8),
    "glass": (6000, 8),
    "foreground": (1500, 4),
    "background": (1400, 6),
}
