"""Undoing the few pixels of shift and zoom that an editor adds, whatever it did to the light."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.colour import luminance
from ..imaging.filters import blur
from ..imaging.resize import fit_area, resize, size_of

_BLOCK = 96
_REACH = 30  # The largest shift that is looked for, at the search's size.
_SEARCH_PIXELS = 330_000
_LEAST_MATCH = 0.12


def align(edit: Tensor, photo: Tensor) -> tuple[Tensor, Tensor]:
    """`edit` moved onto a `photo` of its size, and a mask of where it then has pixels."""
    size = size_of(photo)
    small = fit_area(size, min(_SEARCH_PIXELS, size[0] * size[1]))
    unmoved = torch.tensor([[1.0, 0.0], [1.0, 0.0]])  # Down, then across: a zoom and a shift.
    motion, wanted, search = unmoved, _edges(resize(photo, small)), resize(edit, small)
    for _ in range(2 if min(small) >= _BLOCK else 0):
        zoom, shift = _motion(wanted, _edges(_warped(search, motion)[0])).T
        motion = torch.stack([motion[:, 0] * zoom, motion[:, 0] * shift + motion[:, 1]], 1)
        if ((motion - unmoved).abs().sum(1) * torch.tensor(small) / 2).max() < 0.2:
            return edit, torch.ones_like(edit[:, :1])  # Resampling would only blur it.
    return _warped(edit, motion)


def _warped(image: Tensor, motion: Tensor) -> tuple[Tensor, Tensor]:
    (tall, down), (wide, across) = motion.tolist()
    matrix = image.new_tensor([[[wide, 0, across], [0, tall, down]]])
    grid = F.affine_grid(matrix, list(image.shape), align_corners=False)
    inside = (grid.abs().amax(3)[:, None] <= 1).float()
    return F.grid_sample(image, grid, "bicubic", "reflection", align_corners=False), inside


def _edges(image: Tensor) -> Tensor:
    """Edge directions as doubled angles, which stay the same where dark and light change places."""
    down, across = torch.gradient(blur(luminance(image), 0.7), dim=(2, 3))
    energy = down.square() + across.square()
    scale = energy + blur(energy, 4) + 1e-5
    return torch.complex((across.square() - down.square()) / scale, 2 * across * down / scale)[0, 0]


def _motion(wanted: Tensor, found: Tensor) -> Tensor:
    """Each axis's zoom and shift, from where each block of `wanted` matches `found` best."""
    size = torch.tensor(wanted.shape)
    starts = [torch.linspace(0, n - _BLOCK, max(2, n // 64)).round().long() for n in wanted.shape]
    corners = torch.cartesian_prod(*starts)
    taper = torch.hann_window(_BLOCK, periodic=False, device=wanted.device).sqrt()
    spectra = []
    for edges in (wanted, found):
        blocks = torch.stack([edges[y : y + _BLOCK, x : x + _BLOCK] for y, x in corners.tolist()])
        blocks = (blocks - blocks.mean((1, 2), keepdim=True)) * taper * taper[:, None]
        norms = blocks.abs().square().sum((1, 2), keepdim=True).sqrt()
        spectra.append(torch.fft.fft2(blocks / (norms + 1)))
    matches = torch.fft.ifft2(spectra[1] * spectra[0].conj()).real.cpu()
    side = 2 * _REACH + 1
    matches = matches.roll((_REACH + 1, _REACH + 1), (1, 2))[:, : side + 2, : side + 2]
    best, index = matches[:, 1:-1, 1:-1].flatten(1).max(1)
    peaks = torch.stack([index // side, index % side], 1) + 1
    moves = (peaks - _REACH - 1).float()
    for axis, step in enumerate(torch.eye(2, dtype=torch.long)):
        before, after = (matches[torch.arange(len(best)), *(peaks + s).T] for s in (-step, step))
        moves[:, axis] += (after - before) / (2 * (2 * best - before - after)).clamp_min(1e-6)
    places = (2 * corners + _BLOCK) / size - 1
    line = _consensus(places, moves.clamp(-_REACH, _REACH), (best - _LEAST_MATCH).clamp_min(0))
    return line * 2 / size[:, None] + torch.tensor([1.0, 0.0])


def _consensus(places: Tensor, moves: Tensor, trust: Tensor) -> Tensor:
    """For each axis, the slope and offset from place to move that most blocks agree on."""
    # Each pair of good blocks proposes lines. A row of like windows proposes a wrong one.
    first, second = torch.combinations(trust.argsort(descending=True)[:24]).T
    apart = places[first] - places[second]
    slopes = (moves[first] - moves[second]) * apart / (apart.square() + 1e-4)
    lines = torch.stack([slopes, moves[first] - slopes * places[first]], 2)
    design = torch.stack([places, torch.ones_like(places)], 2)

    def agreement(lines: Tensor) -> Tensor:
        misses = ((design * lines[..., None, :, :]).sum(-1) - moves).square().sum(-1)
        return trust / (1 + misses).square()

    line = lines[agreement(lines).sum(1).argmax()]
    for _ in range(3):
        weighted = (design * agreement(line)[:, None, None]).permute(1, 2, 0)
        normal = weighted @ design.transpose(0, 1) + 1e-4 * torch.eye(2)
        line = torch.linalg.solve(normal, weighted @ moves.T[..., None])[..., 0]
    agreed = (agreement(line) > 0.25 * trust + 0.01).sum()
    return line if agreed >= 4 else line * 0
