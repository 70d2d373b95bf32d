"""Low-rank changes (Hu et al. 2021) that fit the backbone to buildings, and to fewer tokens."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from .backbone import DEPTH, WIDTH, Backbone

_RANK = 32
_KEPT = 3  # The first blocks stay as they are, which spares training their gradients.
_LAYERS = {
    "projections": (3 * WIDTH, WIDTH),
    "merge": (WIDTH, WIDTH),
    "expand": (4 * WIDTH, WIDTH),
    "contract": (WIDTH, 4 * WIDTH),
}


class _Change(nn.Module):
    def __init__(self, outputs: int, inputs: int) -> None:
        super().__init__()
        self.down = nn.Parameter(torch.empty(_RANK, inputs).uniform_(-0.2, 0.2))
        self.up = nn.Parameter(torch.zeros(outputs, _RANK))

    def forward(self, weight: Tensor) -> Tensor:
        # In proportion to each row, since the folded layer scales span orders of magnitude.
        scale = 3 * weight.norm(dim=1, keepdim=True) / weight.shape[1] ** 0.5
        return torch.addmm(weight, scale * self.up, self.down)


def _blocks(count: int) -> nn.ModuleList:
    return nn.ModuleList(
        nn.ModuleDict({name: _Change(*shape) for name, shape in _LAYERS.items()})
        for _ in range(count)
    )


class Adapter(nn.Module):
    """The `fine` blocks see every token, and the `coarse` ones after them a quarter as many."""

    def __init__(self, fine_blocks: int) -> None:
        super().__init__()
        self.fine, self.coarse = _blocks(fine_blocks - _KEPT), _blocks(DEPTH - fine_blocks)

    @classmethod
    def sized_for(cls, keys: Iterable[str]) -> "Adapter | None":
        """The one that a segmenter's weights hold, if any."""
        fine = {key.split(".")[2] for key in keys if key.startswith("adapter.fine.")}
        return cls(_KEPT + len(fine)) if fine else None

    def changed(self, state: dict[str, Tensor]) -> dict[str, Tensor]:
        """A backbone's weights with the changes added in, where they cost no time."""
        keyed = (
            (f"blocks.{index}.{name}.weight", change)
            for index, block in enumerate([*self.fine, *self.coarse], _KEPT)
            for name, change in block.named_children()
        )
        return state | {key: change(state[key].to(change.up)) for key, change in keyed}

    def backbone(self) -> Backbone:
        return Backbone(DEPTH - len(self.coarse))
