"""The app's picture as a ComfyUI graph. The graph that it runs is the one that it exports."""

from dataclasses import dataclass
from typing import Any

from ..nodes import NODE_CLASS_MAPPINGS
from ..pipeline import Settings
from ..timeline import at_hour

type Graph = dict[str, dict[str, Any]]
type Outputs = tuple[Any, ...]
LOOKS_OWN = -0.01  # Any number below 0 leaves the choice to the look.


@dataclass(frozen=True)
class Controls:
    hour: float = 2.0
    strength: float = 1.0
    windows: float = 1.0
    share: float = LOOKS_OWN
    warmth: float = LOOKS_OWN
    exposure: float = 0.0
    lamps: float = 1.0
    shadow_lift: float = 1.0
    seed: int = 0
    sky: str = "auto"
    shift: float = 0.0
    flip: bool = False
    blend: str = "affine"
    colour_weight: float = Settings.colour_weight
    iterations: int = Settings.iterations

    @property
    def strength_now(self) -> float:
        """Less than `strength` before golden hour."""
        return at_hour(self.hour, Settings(self.strength))[1].strength


def node(class_type: str, **inputs: Any) -> dict[str, Any]:
    return {"class_type": class_type, "inputs": inputs}


def build_graph(controls: Controls, preset: str, files: set[str]) -> Graph:
    """`files` names what the user gave: a "look", a "sky_image", a "sky_mask", a "window_mask"."""
    c = controls
    seed, photo, scene, look = int(c.seed), ["photo", 0], ["segment", 0], ["hour", 0]

    def optional(name: str) -> dict[str, Any]:
        return {name: [name, 0]} if name in files else {}

    strength = c.strength_now
    loaders = {
        "look": node("GloamingLoadLook", file="look.safetensors"),
        "sky_image": node("LoadImage", image="sky_image.png"),
        "sky_mask": node("LoadImageMask", image="sky_mask.png", channel="red"),
        "window_mask": node("LoadImageMask", image="window_mask.png", channel="red"),
    }
    return {
        "photo": node("LoadImage", image="photo.png"),
        "look": node("GloamingPresetLook", preset=preset),
        **{name: loader for name, loader in loaders.items() if name in files},
        "hour": node("GloamingTimeOfDay", hour=c.hour, look=["look", 0]),
        "segment": node("GloamingSegment", image=photo, **optional("sky_mask")),
        "foreground": node(
            "GloamingTranslateForeground",
            scene=scene,
            look=look,
            exposure=c.exposure,
            lamps=c.lamps,
            seed=seed,
            sky=["background", 0],
            shadow_lift=c.shadow_lift,
        ),
        "background": node(
            "GloamingTranslateBackground",
            scene=scene,
            look=look,
            source=c.sky,
            shift=c.shift,
            flip=c.flip,
            seed=seed,
            **optional("sky_image"),
        ),
        "blend": node(
            "GloamingBlend",
            image=photo,
            foreground=["foreground", 0],
            sky=["background", 0],
            sky_mask=["segment", 1],
            strength=strength,
            method=c.blend,
            colour_weight=c.colour_weight,
            iterations=int(c.iterations),
        ),
        "lights": node(
            "GloamingLightWindows",
            image=["blend", 0],
            scene=scene,
            look=look,
            amount=c.windows * strength,
            share=c.share,
            warmth=c.warmth,
            seed=seed,
            lamps=c.lamps,
            **optional("window_mask"),
        ),
        "save": node("SaveImage", images=["lights", 0], filename_prefix="Gloaming"),
    }


def numbered(graph: Graph) -> Graph:
    """The graph under the numeric ids that ComfyUI's editor expects."""
    ids = {name: str(number) for number, name in enumerate(graph, start=1)}
    return {
        ids[name]: node(
            entry["class_type"],
            **{
                k: [ids[v[0]], v[1]] if isinstance(v, list) else v
                for k, v in entry["inputs"].items()
            },
        )
        for name, entry in graph.items()
    }


class Runner:
    """Runs a graph's nodes, but for those whose inputs are as they were the last time."""

    def __init__(self, **extra: Any) -> None:
        self.extra = extra  # Given to every node that has an optional input of the name.
        self._last: dict[str, tuple[dict[str, Any], Outputs]] = {}

    def run(self, graph: Graph, name: str, loaded: dict[str, Any]) -> Outputs:
        """The outputs of a node. `loaded` has the values of those that would load a file."""
        if name in loaded:
            return (loaded[name],)
        inputs = {
            socket: self.run(graph, value[0], loaded)[value[1]]
            if isinstance(value, list)
            else value
            for socket, value in graph[name]["inputs"].items()
        }
        if name not in self._last or not _same(self._last[name][0], inputs):
            kind = NODE_CLASS_MAPPINGS[graph[name]["class_type"]]
            extra = {key: value for key, value in self.extra.items() if key in kind.OPTIONAL}
            self._last[name] = inputs, kind().execute(**inputs, **extra)
        return self._last[name][1]


def _same(old: dict[str, Any], new: dict[str, Any]) -> bool:
    return old.keys() == new.keys() and all(
        old[key] == value if isinstance(value, str | int | float) else old[key] is value
        for key, value in new.items()
    )
