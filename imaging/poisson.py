"""The screened Poisson equation with free borders, solved by the discrete cosine transform."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor


def gradients(image: Tensor) -> tuple[Tensor, Tensor]:
    """Differences down and across, one shorter than the picture along their own axis."""
    return image.diff(dim=-2), image.diff(dim=-1)


def solve_screened(colour: Tensor, down: Tensor, across: Tensor, weight: float) -> Tensor:
    """The x that minimises weight |x - colour|^2 + |gradients(x) - (down, across)|^2."""
    right = weight * colour
    right -= F.pad(down, (0, 0, 1, 1)).diff(dim=-2)
    right -= F.pad(across, (1, 1)).diff(dim=-1)
    spectrum = _dct(_dct(right).mT)
    rows, columns = (2 - 2 * torch.cos(2 * _angles(n, colour.device)) for n in colour.shape[-2:])
    spectrum /= weight + rows + columns[:, None]
    return _inverse_dct(_inverse_dct(spectrum).mT)


def _angles(length: int, device: torch.device) -> Tensor:
    return torch.arange(length, device=device) * (math.pi / (2 * length))


def _twiddles(length: int, device: torch.device) -> Tensor:
    angles = _angles(length, device)[: length // 2 + 1]
    return torch.complex(angles.cos(), -angles.sin())


def _dct(signal: Tensor) -> Tensor:
    """The DCT-II of the last axis, from one real FFT of the same length (Makhoul 1980)."""
    length = signal.shape[-1]
    folded = torch.cat([signal[..., ::2], signal[..., 1::2].flip(-1)], -1)
    half = torch.fft.rfft(folded).mul_(_twiddles(length, signal.device))
    return torch.cat([half.real, -half.imag[..., 1 : (length + 1) // 2].flip(-1)], -1)


def _inverse_dct(spectrum: Tensor) -> Tensor:
    length = spectrum.shape[-1]
    mirrored = F.pad(spectrum[..., (length + 1) // 2 :].flip(-1), (1, 0)).neg_()
    half = torch.complex(spectrum[..., : length // 2 + 1], mirrored)
    folded = torch.fft.irfft(half.mul_(_twiddles(length, spectrum.device).conj()), length)
    signal = torch.empty_like(folded)
    signal[..., ::2] = folded[..., : (length + 1) // 2]
    signal[..., 1::2] = folded[..., (length + 1) // 2 :].flip(-1)
    return signal
