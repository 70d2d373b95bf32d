"""The connected parts of a mask, and sums over each. It costs by the mask's area, on the CPU."""

import torch
from scipy import ndimage
from torch import Tensor


class Parts:
    """Numbered from 1. Number 0 is everything outside the mask, and has no pixels."""

    def __init__(self, mask: Tensor) -> None:
        labels, found = ndimage.label(mask[0, 0].numpy())
        self.labels, self.count = torch.from_numpy(labels), found + 1
        self.places = mask.flatten().nonzero().flatten()
        self.numbers = self.labels.flatten()[self.places].long()
        self.areas = self.numbers.bincount(minlength=self.count)

    def inside(self, image: Tensor) -> Tensor:
        """One channel's values at the mask's pixels."""
        return image.flatten()[self.places]

    def means(self, image: Tensor) -> Tensor:
        return means(self.numbers, self.inside(image), self.count)

    def owners(self, wholes: "Parts") -> Tensor:
        """The number of the whole that each part lies in."""
        found = self.inside(wholes.labels).long()
        return torch.zeros(self.count, dtype=torch.long).scatter_(0, self.numbers, found)

    def painted(self, values: Tensor) -> Tensor:
        """A picture [1, 1, H, W] of each part's value, and of zero outside them."""
        picture = values.new_zeros(self.labels.numel())
        picture[self.places] = values[self.numbers]
        return picture.view(1, 1, *self.labels.shape)


def means(numbers: Tensor, values: Tensor, count: int) -> Tensor:
    """The mean of the values of each number."""
    totals = numbers.bincount(values.float(), count).float()
    return totals / numbers.bincount(minlength=count).clamp_min(1)
