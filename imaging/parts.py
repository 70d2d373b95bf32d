"""The connected parts of a mask, and sums over each. On a CPU, it costs by the mask's area."""

from functools import cached_property

import torch
from scipy import ndimage
from torch import Tensor

from ..runtime.gpu.fusion import fused
from ..runtime.gpu.launch import is_queued, launch
from .filters import ratio

_ITEMS = 8  # That one of a GPU's threads adds up.


class Groups:
    """Items by their `numbers`, from 1 to under `count`. Those numbered 0 are left out."""

    def __init__(self, numbers: Tensor, count: int) -> None:
        self.numbers, self.count = numbers, count

    def totals(self, values: Tensor) -> Tensor:
        """Of values [items] or [channels, items]. A GPU adds in any order, which float64 hides."""
        dtype = torch.float64 if values.is_cuda or is_queued(values) else torch.float32
        totals = values.new_zeros(*values.shape[:-1], self.count, dtype=dtype)
        if is_queued(values):
            body = f"add_up(t0(), t1(0, c), t2(0, c).data, x * {_ITEMS}, {_ITEMS});"
            threads = (*values.shape[:-1], 1, -(-values.shape[-1] // _ITEMS))
            launch(body, threads, [self.numbers, values[..., None, :], totals[..., None, :]])
        else:
            totals.scatter_add_(-1, self.numbers.expand_as(values), values.to(dtype))[..., 0] = 0
        return totals.float()

    def greatest(self, values: Tensor) -> Tensor:
        """Of whole numbers [items], as int32."""
        found = values.new_zeros(self.count, dtype=torch.int32)
        if is_queued(values):
            body = "keep_greatest(t2.data, t0()(0, x), t1()(0, x));"
            launch(body, values.shape, [self.numbers, values, found])
        else:
            found.scatter_reduce_(0, self.numbers, values.int(), "amax")[0] = 0
        return found

    @cached_property
    def sizes(self) -> Tensor:
        return self.totals(self.numbers.new_ones(1).expand_as(self.numbers))

    def means(self, values: Tensor) -> Tensor:
        return ratio(self.totals(values), self.sizes, 1)

    def moments(self, places: Tensor) -> tuple[Tensor, Tensor]:
        """Of `places` across and down: their means, and the variances around their covariance."""
        centres = self.means(places)
        return centres, self.means(_products(*places, *centres, self.numbers))


@fused
def _products(x: Tensor, y: Tensor, middles: Tensor, levels: Tensor, numbers: Tensor) -> Tensor:
    across, down = x - middles.take(numbers.long()), y - levels.take(numbers.long())
    return torch.stack([across * across, across * down, down * down])


class Parts(Groups):
    """The pixels of a mask [1, 1, H, W], by part. Some numbers may have no pixels."""

    def __init__(self, mask: Tensor) -> None:
        if is_queued(mask):
            self.labels, count = _labelled(mask[0, 0])
            super().__init__(self.labels.flatten(), count)
        else:
            labels, found = ndimage.label(mask[0, 0].cpu().numpy())
            self.labels = torch.from_numpy(labels).to(mask.device)
            self._places = mask.flatten().nonzero().flatten()
            super().__init__(self.inside(self.labels).long(), found + 1)

    def inside(self, image: Tensor) -> Tensor:
        """A picture's values at the mask's pixels, as [channels, pixels] or for one as [pixels]."""
        planes = image.reshape(-1, self.labels.numel()).squeeze(0)
        return planes if is_queued(image) else planes[..., self._places]

    def places(self, left: int = 0, top: int = 0) -> Tensor:
        """Across and down, of each of the mask's pixels, if its corner is there."""
        if not is_queued(self.labels):
            width = self.labels.shape[1]
            return torch.stack([self._places % width + left, self._places // width + top])
        found = self.labels.new_empty(2, *self.labels.shape)
        launch("t0(0, c)(y, x) = c ? y + n1 : x + n0;", found.shape, [found], (left, top))
        return found.flatten(1)

    def owners(self, wholes: Parts) -> Groups:
        """The parts, grouped by the whole that each lies in."""
        return Groups(self.greatest(self.inside(wholes.labels)).long(), wholes.count)

    def painted(self, values: Tensor) -> Tensor:
        """A picture [1, 1, H, W] of each part's value, and of zero outside them."""
        if is_queued(values):
            found = values.new_empty(self.labels.shape)
            body = "t2()(y, x) = t0()(y, x) ? t1()(0, t0()(y, x)) : 0;"
            launch(body, found.shape, [self.labels, values, found])
        else:
            found = values.new_zeros(self.labels.numel())
            found.index_put_((self._places,), values[self.numbers])
        return found.view(1, 1, *self.labels.shape)


def _labelled(mask: Tensor) -> tuple[Tensor, int]:
    """Labels [H, W] as SciPy's, and a bound on them. Parts past one in eight pixels are dropped."""
    parents, roots, labels = (mask.new_empty(mask.shape, dtype=torch.int32) for _ in range(3))
    count = mask.numel() // 8 + 2
    launch("t1.data[place] = start_of_run(t0(), y, x);", mask.shape, [mask, parents])
    launch("join_runs(t0(), t1.data, y, x);", mask.shape, [mask, parents])
    launch("t1.data[place] = t0.data[place] == place;", mask.shape, [parents, roots])
    roots = roots.flatten().cumsum(0, dtype=torch.int32)
    body = "t2.data[place] = label_of(t0.data, t1.data, place, n0);"
    launch(body, mask.shape, [parents, roots, labels], [count])
    return labels, count
