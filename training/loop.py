"""The one training loop. A recipe supplies the networks, the data and the losses."""

import copy
import math
import pickle
import random
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from tqdm import tqdm

from ..errors import GloamingError
from ..files.atomic import replacing
from ..files.tensors import VERSION, kind_of, write_tensors
from .cluster import Cluster
from .sheets import save_sheet

type Losses = dict[str, Tensor]


class Recipe(ABC):
    """How to train one network. `optimisers[i]` descends the i-th set that `losses` yields."""

    name: str
    network: nn.Module
    helpers: nn.Module = nn.Identity()  # Trained beside the network, but not shipped.
    optimisers: list[torch.optim.Optimizer]
    most_gradient = 5.0

    @property
    def kind(self) -> str:
        """What its file says that it holds."""
        return self.name

    def fit_to(self, state: dict[str, Tensor]) -> None:  # noqa: B027
        """Before a run resumes, a network that comes in several sizes takes the stored one."""

    def rate(self, step: int, steps: int) -> float:
        """A short warm-up, a plateau, then a straight fall to zero over the last half."""
        return min(1.0, (step + 1) / 30, 2 * (1 - step / steps))

    @abstractmethod
    def losses(self, batch: int) -> Iterator[Losses]:
        """Draw a batch, and yield each optimiser's weighted losses in turn."""

    @abstractmethod
    def samples(self, network: nn.Module) -> list[Tensor]:
        """Batches of pictures that show how `network` is doing, one a row of the sheet."""


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    seed: int = 0
    save_every: int = 200


def seed_everything(seed: int) -> None:
    random.seed(seed)
    torch.manual_seed(seed)


def train(make: Callable[[], Recipe], schedule: Schedule, folder: Path, cluster: Cluster) -> Path:
    """Train, resuming from any checkpoint in `folder`. Returns the file of the weights."""
    seed_everything(schedule.seed)  # Every process starts from the same weights.
    recipe = make()
    checkpoint = folder / f"{recipe.name}.checkpoint"
    if checkpoint.exists():
        with _read(checkpoint) as stored:
            recipe.fit_to(stored["parts"][0])
    average = copy.deepcopy(recipe.network).eval().requires_grad_(False)
    rates = [optimiser.param_groups[0]["lr"] for optimiser in recipe.optimisers]
    run = _Run(recipe, average, folder, checkpoint)
    first = run.resume()
    recent: dict[str, list[float]] = defaultdict(list)
    steps = tqdm(
        range(first, schedule.steps),
        recipe.name,
        initial=first,
        total=schedule.steps,
        disable=cluster.rank > 0,
    )
    for step in steps:
        # Seeding each step makes a resumed run equal an unbroken one.
        seed_everything((schedule.seed << 40) + step * cluster.size + cluster.rank + 1)
        for optimiser, rate in zip(recipe.optimisers, rates, strict=True):
            for group in optimiser.param_groups:
                group["lr"] = rate * recipe.rate(step, schedule.steps)
        losses = take_step(recipe, schedule.batch, cluster)
        if losses is None:
            raise GloamingError(
                f"Training stopped at step {step}: a loss is not finite. The last checkpoint "
                "is intact; resume with another --seed."
            )
        for name, loss in losses.items():
            recent[name] = [*recent[name][-49:], loss]
        _follow(average, recipe.network, decay=min(0.995, step / (step + 10)))
        steps.set_postfix({name: sum(v) / len(v) for name, v in recent.items()}, refresh=False)
        done = step + 1
        if cluster.rank == 0 and (done % schedule.save_every == 0 or done == schedule.steps):
            run.save(done)
    return run.weights


def take_step(recipe: Recipe, batch: int, cluster: Cluster) -> dict[str, float] | None:
    """Update with each optimiser in turn. Returns the losses, or None if one is not finite."""
    values: dict[str, float] = {}
    for optimiser, losses in zip(recipe.optimisers, recipe.losses(batch), strict=True):
        if not math.isfinite(_descend(optimiser, losses, recipe.most_gradient, cluster)):
            return None
        values |= {name: loss.item() for name, loss in losses.items()}
    return values


def _descend(
    optimiser: torch.optim.Optimizer, losses: Losses, most_gradient: float, cluster: Cluster
) -> float:
    """One update. Returns the gradient's norm, which is the same in every process."""
    parameters = [p for group in optimiser.param_groups for p in group["params"]]
    optimiser.zero_grad()
    torch.autograd.backward(torch.stack(list(losses.values())).sum(), inputs=parameters)
    cluster.average_gradients(parameters)
    norm = nn.utils.clip_grad_norm_(parameters, most_gradient)
    optimiser.step()
    return norm.item()


def _follow(average: nn.Module, network: nn.Module, decay: float) -> None:
    pairs = zip(average.state_dict().values(), network.state_dict().values(), strict=True)
    for slow, fast in pairs:
        slow.copy_(fast.lerp(slow, decay) if slow.is_floating_point() else fast)


@contextmanager
def _read(checkpoint: Path) -> Iterator[dict[str, Any]]:
    try:
        yield torch.load(checkpoint, map_location="cpu", weights_only=True)
    except (RuntimeError, OSError, KeyError, EOFError, pickle.UnpicklingError) as error:
        raise GloamingError(
            f"{checkpoint} is damaged or from another recipe. Delete it to start again."
        ) from error


@dataclass
class _Run:
    """What a run keeps on disk."""

    recipe: Recipe
    average: nn.Module
    folder: Path
    checkpoint: Path

    @property
    def weights(self) -> Path:
        return self.folder / f"{self.recipe.name}.safetensors"

    @property
    def parts(self) -> list[nn.Module | torch.optim.Optimizer]:
        return [self.recipe.network, self.recipe.helpers, self.average, *self.recipe.optimisers]

    def resume(self) -> int:
        if kind_of(self.weights) not in (None, self.recipe.kind):
            raise GloamingError(f"{self.weights} holds another kind of network. Choose another -o.")
        if not self.checkpoint.exists():
            return 0
        with _read(self.checkpoint) as stored:
            for part, state in zip(self.parts, stored["parts"], strict=True):
                part.load_state_dict(state)
            return int(stored["step"])

    def save(self, step: int) -> None:
        state = self.average.state_dict()
        # Only kernels are halved: a running variance can be past float16's range.
        halved = {name: t.half() if t.ndim > 1 else t for name, t in state.items()}
        write_tensors(self.weights, self.recipe.kind, halved)
        with replacing(self.checkpoint) as partial:
            parts = [part.state_dict() for part in self.parts]
            torch.save({"version": VERSION, "step": step, "parts": parts}, partial)
        seed_everything(0)  # The same samples on every sheet.
        with torch.no_grad():
            rows = self.recipe.samples(self.average)
        save_sheet(rows, self.folder / "samples" / f"{self.recipe.name}-{step:06}.png")
