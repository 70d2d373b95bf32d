"""The choices that every interface offers. It imports nothing, so `--help` is quick."""

SKY_SOURCES = ("auto", "painted", "reference", "photo")
BLENDS = ("affine", "poisson", "paste")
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
    "segmenter": (20000, 8),
    "matte": (9000, 8),
    "glass": (35000, 8),
    "lanterns": (10000, 16),
    "shadows": (15000, 8),
    "foreground": (1500, 4),
    "background": (1400, 6),
}
BRANCHES = ("foreground", "background")
TRANSLATORS = ("gloaming", "chen")
CHEN = "chen"  # The kind of a file that holds Chen et al.'s translator.
VGG = "vgg19"
CHEN_TRAINING = (200_000, 2)
# The least and the most of each numeric setting.
LIMITS: dict[str, tuple[float, float]] = {
    "strength": (0, 1),
    "colour_weight": (0.01, 100),
    "iterations": (1, 10),
    "exposure": (-3, 3),
    "lamps": (0, 2),
    "shadow_lift": (0, 1),
    "sky_shift": (-0.5, 0.5),
    "windows": (0, 3),
    "window_share": (0, 1),
    "window_warmth": (0, 1),
}
STYLE_LOSSES = ("gram", "patches")
STYLE_LIMITS: dict[str, tuple[float, float]] = {
    "steps": (0, 5000),
    "size": (64, 2048),
    "style_weight": (0, 100),
    "photorealism": (0, 100),
}
REGULARISER_LIMITS: dict[str, tuple[float, float]] = {"weight": (0, 10_000), "size": (64, 2048)}
REGULARISER_WEIGHT, SOLVED_SIDE = 100.0, 700
