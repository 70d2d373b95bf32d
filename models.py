"""The trained networks on one device, each loaded when it is first needed."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import cast

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from .errors import GloamingError
from .files.tensors import kind_of, read_tensors
from .networks.backbone import Backbone, from_published
from .networks.background import BackgroundTranslator
from .networks.chen import ChenTranslator
from .networks.clock import CLOCK_FEATURES
from .networks.distance import DistanceProbe
from .networks.foreground import ForegroundTranslator
from .networks.lanterns import LanternFinder
from .networks.layers import fold_batch_norms, weightless
from .networks.refiners import GlassRefiner, MatteRefiner
from .networks.resnet import resnet18
from .networks.segmenter import Segmenter
from .networks.shadows import ShadowLifter
from .networks.vgg import VGG19, used_layers
from .options import BRANCHES, CHEN, TIMES, VGG
from .precision import halves
from .weights_manifest.manifest import entry_for, read_manifest, sha256_of

type Device = str | torch.device | None


def choose_device(device: Device = None) -> torch.device:
    """The device asked for, or else the machine's accelerator, or else its CPU."""
    best = torch.accelerator.current_accelerator() if torch.accelerator.is_available() else None
    if device is None:
        return best or torch.device("cpu")
    usable = ["cpu", best.type] if best else ["cpu"]
    if str(device).partition(":")[0] not in usable:
        raise GloamingError(f"The device {str(device)!r} is not here. Use {' or '.join(usable)}.")
    return torch.device(device)


@contextmanager
def gpu_memory_errors() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise GloamingError(
            "The GPU has too little free memory for this photo. Close other programs, or use "
            "the device cpu."
        ) from error


class Models:
    """The shipped networks, but for those that `files` gives by their name in the manifest.

    `reverse` runs Chen et al.'s translators from dusk to day.
    """

    def __init__(
        self, device: Device = None, files: Mapping[str, Path] | None = None, reverse: bool = False
    ) -> None:
        self.device = choose_device(device)
        self.files = dict(files or {})
        self.reverse = reverse
        self.loaded = nn.ModuleDict()
        self._loading = threading.Lock()
        own = {branch: self.files[branch] for branch in BRANCHES if branch in self.files}
        self.chen = {b: sha256_of(path) for b, path in own.items() if kind_of(path) == CHEN}
        if reverse and len(self.chen) < len(BRANCHES):
            raise GloamingError(
                "Dusk to day needs Chen et al.'s weights for both foreground and background."
            )

    @classmethod
    def from_folder(
        cls, folder: Path | None, device: Device = None, reverse: bool = False, **own: Path | None
    ) -> Models:
        """Use the files in `folder` that are named as the manifest's are, and `own` before them."""
        files = {}
        if folder is not None:
            named = {name: folder / entry.file for name, entry in read_manifest().items()}
            named[VGG] = folder / f"{VGG}.safetensors"
            files = {name: path for name, path in named.items() if path.exists()}
            if not files:
                raise GloamingError(f"{folder} holds no weights, such as foreground.safetensors.")
        files |= {name: path for name, path in own.items() if path is not None}
        if files or reverse:
            return cls(device, files, reverse)
        return shipped_models(choose_device(device))

    @property
    def backbone(self) -> Backbone:
        return self.network("backbone", Backbone, from_published)

    @property
    def tuned_backbone(self) -> Backbone:
        """For use within `reduced`, which would otherwise convert every weight on every call."""
        if not halves(self.device):
            return self.backbone
        return self.sized_network("backbone", lambda _: Backbone(), from_published, half=True)

    @property
    def segmenter(self) -> Segmenter:
        return self.network("segmenter", Segmenter)

    @property
    def matte(self) -> MatteRefiner:
        return self.network("matte", MatteRefiner)

    @property
    def glass(self) -> GlassRefiner:
        return self.sized_network("glass", GlassRefiner.sized_for)

    @property
    def lanterns(self) -> LanternFinder:
        return self.network("lanterns", LanternFinder)

    @property
    def shadows(self) -> ShadowLifter:
        return self.network("shadows", ShadowLifter)

    @property
    def foreground(self) -> ForegroundTranslator | ChenTranslator:
        return self._translator("foreground", ForegroundTranslator)

    @property
    def background(self) -> BackgroundTranslator | ChenTranslator:
        return self._translator("background", BackgroundTranslator)

    def _translator[Network: nn.Module](
        self, branch: str, default: type[Network]
    ) -> Network | ChenTranslator:
        if branch in self.chen:
            return self.sized_network(branch, ChenTranslator.sized_for)
        return self.network(branch, default)

    def style_key(self, branch: str) -> str:
        """A style code means something only to the weights and the direction that read it."""
        return f"{branch}.{self.chen[branch][:16]}.{'day' if self.reverse else 'dusk'}"

    @property
    def clock(self) -> nn.Linear:
        return self.network("clock", lambda: nn.Linear(CLOCK_FEATURES, len(TIMES)))

    @property
    def distance(self) -> DistanceProbe:
        return self.network("distance", DistanceProbe)

    @property
    def style_network(self) -> nn.Module:
        """What Deep Photo Style Transfer compares pictures with."""
        if VGG in self.files:
            return self.network(VGG, VGG19, used_layers)
        return self.network("style_backbone", lambda: resnet18(stages=3))

    def load_stages(self) -> None:
        """Load now what any render needs."""
        for name in (
            "tuned_backbone",
            "segmenter",
            "matte",
            "glass",
            "lanterns",
            "shadows",
            "foreground",
            "background",
            "clock",
            "distance",
        ):
            getattr(self, name)

    def network[Network: nn.Module](
        self,
        name: str,
        build: Callable[[], Network],
        convert: Callable[[dict[str, Tensor]], dict[str, Tensor]] = dict,
    ) -> Network:
        return self.sized_network(name, lambda _: build(), convert)

    def sized_network[Network: nn.Module](
        self,
        name: str,
        build: Callable[[dict[str, Tensor]], Network],
        convert: Callable[[dict[str, Tensor]], dict[str, Tensor]] = dict,
        half: bool = False,
    ) -> Network:
        """A network that takes its sizes from its weights."""
        key = f"half_{name}" if half else name
        # Tensors made in ComfyUI's inference mode could never pass a gradient.
        with self._loading, torch.inference_mode(False):
            if key not in self.loaded:
                state = convert(self._read(name))
                try:
                    with weightless():
                        network = build(state)
                    network.load_state_dict(state, assign=True)
                except (RuntimeError, KeyError) as error:
                    raise GloamingError(
                        f"{self.files.get(name)} does not fit the {name} network. {_remedy(name)}"
                    ) from error
                network.to(self.device, torch.float32).eval()
                fold_batch_norms(network)
                for layer in network.modules() if half else ():
                    if isinstance(layer, nn.Linear | nn.Conv2d):
                        layer.half()
                self.loaded[key] = network.requires_grad_(False)
        return cast(Network, self.loaded[key])

    def _read(self, name: str) -> dict[str, Tensor]:
        own = self.files.get(name)
        if own and name == VGG:
            if kind_of(own) is None:
                raise GloamingError(f"{own} is missing or is not safetensors. {_remedy(name)}")
            return load_file(own)
        if own and not name.endswith("backbone"):
            return read_tensors(own, CHEN if name in self.chen else name, _remedy(name))
        entry = entry_for(name)
        if own:
            return load_file(entry.verify(own, f"Download it again from {entry.source}."))
        return load_file(entry.locate())


def _remedy(name: str) -> str:
    if name == VGG:
        return "Give a VGG-19 without batch norm, as timm/vgg19.tv_in1k's model.safetensors is."
    converted = " or `gloaming convert`" if name in BRANCHES else ""
    return f"Give a file made by `gloaming train {name}`{converted}, or use the shipped one."


@lru_cache
def shipped_models(device: torch.device, **backbones: Path) -> Models:
    """One set a device. `backbones` are copies of the published files, in place of downloads."""
    return Models(device, backbones)
