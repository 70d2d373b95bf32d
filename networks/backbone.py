"""DINOv2-small (Oquab et al. 2023), frozen."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..imaging.colour import imagenet_normalise
from .products import Dense, attention

PATCH = 14
WIDTH = 384
HEADS = 6
SCENE_BLOCKS = (3, 6, 9, 12)
SCENE_CHANNELS = WIDTH * len(SCENE_BLOCKS)


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(WIDTH, eps=1e-6)
        self.norm2 = nn.LayerNorm(WIDTH, eps=1e-6)
        self.projections = Dense(WIDTH, 3 * WIDTH)
        self.merge = Dense(WIDTH, WIDTH)
        self.expand = Dense(WIDTH, 4 * WIDTH)
        self.contract = Dense(4 * WIDTH, WIDTH)

    def forward(self, tokens: Tensor) -> Tensor:
        heads = self.projections(self.norm1(tokens)).unflatten(-1, (3, HEADS, -1))
        tokens = tokens + self.merge(attention(*heads.unbind(2)))
        return torch.add(tokens, self.contract(F.gelu(self.expand(self.norm2(tokens)))))


class Backbone(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, WIDTH, PATCH, PATCH)
        self.class_token = nn.Parameter(torch.zeros(1, 1, WIDTH))
        self.positions = nn.Parameter(torch.zeros(1, WIDTH, 37, 37))
        self.blocks = nn.ModuleList(Block() for _ in range(12))

    def forward(self, image: Tensor, blocks: Sequence[int] = SCENE_BLOCKS) -> Tensor:
        """Normalised patch tokens after each of `blocks`, stacked as [B, 384 n, H/14, W/14]."""
        grid = self.patches(imagenet_normalise(image))
        grid = grid + _stretched(_stretched(self.positions, grid.shape[3]).mT, grid.shape[2]).mT
        tokens = torch.cat([self.class_token.expand(len(grid), 1, -1), grid.flatten(2).mT], 1)
        taps = []
        for number, block in enumerate(self.blocks[: max(blocks)], start=1):
            tokens = block(tokens)
            if number in blocks:
                taps.append(F.layer_norm(tokens[:, 1:], (WIDTH,)))
        return torch.unflatten(torch.cat(taps, -1).mT, 2, grid.shape[2:])


def _stretched(planes: Tensor, width: int) -> Tensor:
    """Bicubic, as one tall plane: a GPU would resize one channel after another."""
    rows = planes.reshape(1, 1, -1, planes.shape[3])
    return F.interpolate(rows, (rows.shape[2], width), mode="bicubic").view(*planes.shape[:3], -1)


def from_published(published: dict[str, Tensor]) -> dict[str, Tensor]:
    """Rename the published weights, joining q, k and v and folding in the layer scales."""
    positions = published["embeddings.position_embeddings"]
    state = {
        "class_token": published["embeddings.cls_token"] + positions[:, :1],
        "positions": positions[:, 1:].mT.unflatten(2, (37, 37)),
    }
    for kind in ("weight", "bias"):
        state[f"patches.{kind}"] = published[f"embeddings.patch_embeddings.projection.{kind}"]
        for index in range(12):
            old, new = f"encoder.layer.{index}.", f"blocks.{index}."
            state[f"{new}projections.{kind}"] = torch.cat(
                [
                    published[f"{old}attention.attention.{part}.{kind}"]
                    for part in ("query", "key", "value")
                ]
            )
            for ours, theirs in (("norm1", "norm1"), ("norm2", "norm2"), ("expand", "mlp.fc1")):
                state[f"{new}{ours}.{kind}"] = published[f"{old}{theirs}.{kind}"]
            for ours, theirs, n in (
                ("merge", "attention.output.dense", 1),
                ("contract", "mlp.fc2", 2),
            ):
                scale = published[f"{old}layer_scale{n}.lambda1"]
                value = published[f"{old}{theirs}.{kind}"]
                state[f"{new}{ours}.{kind}"] = value * (scale[:, None] if value.ndim > 1 else scale)
    # One view of the published file would keep all of it in memory.
    return {name: tensor.clone() for name, tensor in state.items()}
