"""The connected parts of a mask, and sums over each. On a CPU, it costs by the mask's area."""

from functools import cached_property

import torch
import torch.nn.functional as F
from scipy import ndimage
from torch import Tensor

from ..runtime.graphs import is_queued, places_of

_SPARE = 4096  # Bins for number 0: a GPU adds to one address only one value at a time.


class Groups:
    """Items by their `numbers`, from 1 to under `count`. Those numbered 0 are left out."""

    def __init__(self, numbers: Tensor, count: int) -> None:
        self.numbers, self.count = numbers, count
        spare = torch.arange(len(numbers), device=numbers.device).bitwise_and_(_SPARE - 1)
        self._bins = numbers.where(numbers > 0, spare.add_(count))

    def totals(self, values: Tensor) -> Tensor:
        """Of values [..., items]. A GPU adds in any order, which float64 hides."""
        values = values.double() if values.is_cuda else values.float()
        totals = values.new_zeros(*values.shape[:-1], self.count + _SPARE)
        totals.scatter_add_(-1, self._bins.expand_as(values), values)
        return totals[..., : self.count].float()

    def greatest(self, values: Tensor) -> Tensor:
        found = values.new_zeros(self.count + _SPARE)
        return found.scatter_reduce_(0, self._bins, values, "amax")[: self.count]

    @cached_property
    def sizes(self) -> Tensor:
        return self.totals(self.numbers.new_ones(1).expand_as(self.numbers))

    def means(self, values: Tensor) -> Tensor:
        return self.totals(values) / self.sizes.clamp_min(1)


class Parts(Groups):
    """The pixels of a mask [1, 1, H, W], by part. Some numbers may have no pixels."""

    def __init__(self, mask: Tensor) -> None:
        self.places = places_of(mask)
        if is_queued(mask):
            self.labels, count = label_runs(mask[0, 0])
        else:
            labels, found = ndimage.label(mask[0, 0].cpu().numpy())
            self.labels, count = torch.from_numpy(labels).to(mask.device), found + 1
        super().__init__(self.inside(self.labels).long(), count)

    def inside(self, image: Tensor) -> Tensor:
        """A picture's values at the mask's pixels, as [channels, pixels] or for one as [pixels]."""
        planes = image.reshape(-1, self.labels.numel()).squeeze(0)
        return planes if is_queued(image) else planes[..., self.places]

    def owners(self, wholes: "Parts") -> Groups:
        """The parts, grouped by the whole that each lies in."""
        found = self.numbers.new_zeros(self.count + _SPARE)
        found.scatter_(0, self._bins, self.inside(wholes.labels).long())
        return Groups(found[: self.count], wholes.count)

    def painted(self, values: Tensor) -> Tensor:
        """A picture [1, 1, H, W] of each part's value, and of zero outside them."""
        found = F.pad(values[1:], (1, 0))[self.numbers]
        if not is_queued(values):
            found = values.new_zeros(self.labels.numel()).index_put_((self.places,), found)
        return found.view(1, 1, *self.labels.shape)


def label_runs(mask: Tensor) -> tuple[Tensor, int]:
    """Labels [H, W] and a bound on them, by a fixed number of steps of fixed sizes.

    Each run of a row is a node, hooked to the lowest that it touches (Shiloach and Vishkin 1982).
    Runs past one in four pixels are dropped, and a deep maze may come out as several parts.
    """
    width, most = mask.shape[1], mask.numel() // 4 + 2
    starts = mask > F.pad(mask[:, :-1], (1, 0))
    runs = starts.flatten().cumsum(0, dtype=torch.int32)
    runs *= mask.flatten() & (runs < most)
    touching = (mask[1:] & mask[:-1] & (starts[1:] | starts[:-1])).flatten()
    above = torch.nonzero_static(touching, size=most, fill_value=0).flatten()
    parents = torch.arange(most, device=mask.device)
    pairs = runs[torch.stack([above, above + width])]
    pairs = pairs.where((parents < touching.sum()) & (pairs[1] > 0), parents)
    for jumps in (len(mask).bit_length(), 7, 5, 4, 3):
        upper, lower = parents[pairs].unbind()
        parents.scatter_reduce_(0, upper.maximum(lower), upper.minimum(lower), "amin")
        for _ in range(jumps):
            parents = parents.gather(0, parents)
    return parents.index_select(0, runs).view(mask.shape), most
