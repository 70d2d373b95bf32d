"""The matting Laplacian (Levin et al. 2008): how far a picture is from locally affine in a photo.

In each 3x3 window it is the identity, less the projection on the constant and on the photo's
three channels. Only that projection's basis is kept, and never the matrix.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..runtime import interruption

EPSILON = 1e-7


def _windows(image: Tensor) -> list[Tensor]:
    """For each of nine places, that pixel of every whole window."""
    height, width = image.shape[-2] - 2, image.shape[-1] - 2
    return [image[..., y : y + height, x : x + width] for y in range(3) for x in range(3)]


class MattingLaplacian:
    def __init__(self, photo: Tensor, epsilon: float = EPSILON) -> None:
        # Gram-Schmidt keeps in float32 what inverting a covariance near 1e-7 would lose.
        pixels = torch.stack(_windows(photo[0]), 1)
        ridge = torch.eye(3, device=photo.device)[..., None, None] * epsilon**0.5
        centred = pixels - pixels[:, 4:5]
        centred -= centred.mean(1, keepdim=True)
        basis = torch.cat([centred, ridge.expand(-1, -1, *pixels.shape[2:])], 1)
        for index, vector in enumerate(basis):
            for earlier in [*basis[:index]] * 2:
                vector.addcmul_(earlier, (earlier * vector).sum(0), value=-1)
            vector *= vector.square().sum(0).rsqrt_()
        self.basis = basis[:, :9].contiguous()
        self.overlaps = F.avg_pool2d(F.pad(torch.ones_like(basis[:1, 0]), [2] * 4), 3, 1) * 9

    def __call__(self, image: Tensor) -> Tensor:
        """L times each channel of `image` [1, C, H, W]."""
        result = image * self.overlaps
        for plane, total in zip(image[0], result[0], strict=True):  # One plane stays in the cache.
            sources, targets = _windows(plane), _windows(total)
            rows = (plane[:-2] + plane[1:-1]).add_(plane[2:])
            mean = (rows[:, :-2] + rows[:, 1:-1]).add_(rows[:, 2:]).div_(9)
            along = sources[0] * self.basis[:, 0]
            for place in range(1, 9):
                along.addcmul_(sources[place], self.basis[:, place])
            for place, target in enumerate(targets):
                target.sub_(mean)
                for amount, vector in zip(along, self.basis[:, place], strict=True):
                    target.addcmul_(amount, vector, value=-1)
        return result

    def loss(self, image: Tensor) -> Tensor:
        """The sum over channels of x'Lx. It is differentiable in `image`."""
        loss: Tensor = _Quadratic.apply(image, self)
        return loss

    def nearest(self, image: Tensor, weight: float, most_steps: int = 2000) -> Tensor:
        """The x that minimises |x - image|^2 + weight x'Lx, by conjugate gradients."""
        result, residual = image.clone(), self(image).mul_(-weight)
        direction, size = residual.clone(), _dot(residual, residual)
        for step in range(most_steps):
            interruption.check.get()()
            # No eigenvalue is below 1, so the error is at most the residual.
            if step % 10 == 0 and size <= image.numel() * 2e-4**2:
                break
            pushed = torch.add(direction, self(direction), alpha=weight)
            length = size / _dot(direction, pushed).clamp_min(1e-30)
            result.addcmul_(direction, length)
            residual.addcmul_(pushed, length, value=-1)
            last, size = size, _dot(residual, residual)
            direction = torch.addcmul(residual, direction, size / last.clamp_min(1e-30))
        return result


def _dot(first: Tensor, second: Tensor) -> Tensor:
    return first.flatten() @ second.flatten()


class _Quadratic(torch.autograd.Function):
    """L is symmetric, so the product that gives the loss gives its gradient too."""

    @staticmethod
    def forward(ctx: Any, image: Tensor, laplacian: MattingLaplacian) -> Tensor:
        product = laplacian(image)
        ctx.save_for_backward(product)
        return (image * product).sum()

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> tuple[Tensor, None]:
        return 2 * upstream[0] * ctx.saved_tensors[0], None
