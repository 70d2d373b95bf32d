"""Lit windows: each pane glows behind the photo's own frames and bars, at full size."""

import torch
from torch import Tensor

from ...imaging.colour import luminance
from ...imaging.enlarge import Picked, enlarge_rows, sample_at
from ...imaging.filters import blur, smoothstep
from ...imaging.noise import drawn, white_noise
from ...imaging.resize import size_of
from ...runtime.graphs import replayed
from ..picture import Layer, Picture
from ..water import streaks
from .bulbs import bulb, exposed
from .interiors import Noise, interiors, noise_shapes
from .panes import Panes, quartered

_ROOMS = 4  # The purpose of the seed.


def light_windows(
    picture: Picture,
    base: Layer,
    panes: Panes,
    amount: float,
    share: float,
    warmth: float,
    seed: int = 0,
) -> Layer:
    """Add light to `base`, in that `share` of the rooms."""
    device, size = picture.device, picture.size
    places = drawn(white_noise, seed, _ROOMS, device, ((1, 3, 23, 29), (1, 3, 140, 90)))
    furnishing = drawn(white_noise, seed, _ROOMS, device, noise_shapes(panes))
    controls = torch.tensor([amount, share, warmth]).to(device)
    maps, lamps, spill, colour = _lights(panes, controls, places, furnishing)
    rooms = panes.rooms
    # A large dark pane shows trees and streets by day, which a lit room outshines.
    near = smoothstep(panes.extents.amin(0), 6, 22)
    toes = 0.04 + near * (0.14 + 0.6 * panes.leafiness)
    levels = panes.levels + toes
    rows_in, columns_in = (
        ((torch.arange(full, device=device) + 0.5) * (small / full)).long().clamp(max=small - 1)
        for full, small in zip(size, rooms.shape, strict=True)
    )
    lit = maps[0, 2] > 0
    tint, flare = 0.75 * colour**0.5, 0.2 * colour**0.5
    washed = (colour / colour.max()) ** 0.8  # With a blue sky's light, white would be pink.
    brightest, zoom = spill[0, 0].amax(1).tolist(), spill.shape[2] / size[0]

    def layer(rows: slice, photo: Tensor) -> Tensor:
        result = base(rows, photo).clamp(0, 1)
        reached = slice(max(0, int(rows.start * zoom) - 1), int(rows.stop * zoom) + 2)
        if max(brightest[reached]) == 0:
            return result
        # Spilt light shows a surface's own colour; the lens adds a little that does not.
        spilt = torch.addcmul(flare, photo, tint).mul_(enlarge_rows(spill, size, rows))
        result.lerp_(washed, spilt)
        glowing = lit[rows_in[rows]]
        lights = Picked(glowing.gather(1, columns_in.expand(len(glowing), -1)), size, rows)
        row, column = rows_in.take(lights.row), columns_in.take(lights.column)
        room = rooms.take(row * rooms.shape[1] + column)
        light, here = luminance(lights.of(photo)), lights.enlarged(maps)
        glass, level = _glass_at(here[:, :2], light), here[:, 2:]
        # Curtains and furniture keep their shapes, as paler and darker parts of the glow.
        shapes = ((light + toes.index_select(0, room)) / levels.index_select(0, room)).clamp_(
            0.2, 1.9
        )
        level_there = level * shapes.log_().mul_(1.1).exp_()  # A power, but vectorised.
        inside = exposed(lamps.index_select(0, room).T[:, None] * level_there)
        outside = lights.of(result)
        # Bars and the frame's inner edge have the room's light on them, and not the sky's.
        warmed = near.index_select(0, room) * (1.2 * level).clamp_(max=0.75)
        outside.lerp_(luminance(outside) * (1.25 * washed**1.3), warmed)
        # The room outshines what the glass mirrored, which would otherwise turn it pink.
        mirrored = outside * (1 - 0.82 * (3 * level).clamp_(max=1))
        return lights.put(result, outside.lerp_(torch.addcmul(inside, mirrored, 1 - inside), glass))

    return layer


@replayed
def _lights(
    panes: Panes, controls: Tensor, places: Noise, furnishing: Noise
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The glass with the glow behind it, each room's lamp, and the spilt light with its colour."""
    amount, share, warmth = controls.split(1)
    power, lamps = _switch_on(panes, share, warmth, places)
    glow = interiors(panes, power * amount, furnishing)
    spill = _spill(glow * _glass_at(panes.glass, panes.light), panes)
    colour = exposed(0.55 * bulb(warmth)).view(3, 1, 1)
    return torch.cat([panes.glass, glow], 1), lamps, spill, colour


def _glass_at(lines: Tensor, light: Tensor) -> Tensor:
    return smoothstep(lines[:, :1] * light + lines[:, 1:], 0.1, 0.9)


def _switch_on(panes: Panes, share: Tensor, warmth: Tensor, noise: Noise) -> tuple[Tensor, Tensor]:
    """Each room's power and lamp, drawn by its place, so that any size of photo agrees."""
    size, radius = size_of(panes.rooms), (panes.extents[0] * panes.extents[1]).sqrt()
    across, down = panes.centres
    coarse, fine = (sample_at(field, size, down, across)[0, :, 0] for field in noise)
    order, strength, tint = torch.special.ndtr(1.5 * torch.where(radius > 6, coarse, fine))
    # A window that fills much of the frame is the picture's subject, and comes on early.
    prominence = smoothstep(radius, 6, 18)
    on = smoothstep(share * panes.chance * 1.06 - order * (1 - 0.22 * prominence), 0, 0.06)
    power = on * (0.4 + 1.2 * strength).lerp(0.7 + 0.5 * strength, prominence)
    lamps = bulb(warmth + (tint - 0.5) * (0.8 - 0.55 * prominence))
    reflected = panes.originals != torch.arange(len(power), device=power.device)
    return power[panes.originals] * (1 - 0.55 * reflected), lamps[panes.originals]


def _spill(emitted: Tensor, panes: Panes) -> Tensor:
    small = quartered(emitted)
    near, far = blur(small, 1.5), blur(small, 7)
    # More falls below a window than above it.
    below = far[:, :, (torch.arange(far.shape[2], device=far.device) - 4).clamp_min(0)]
    return 0.5 * (0.9 * near + 1.6 * below).tanh() + 0.55 * (5 * streaks(small, panes.water)).tanh()
