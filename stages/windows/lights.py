"""Lit windows: each pane glows behind the photo's own frames and bars, at full size."""

import torch
from torch import Tensor

from ...imaging.colour import luminance
from ...imaging.enlarge import enlarging, nearest_places, pick, sample_at
from ...imaging.filters import blur, blurring, smoothstep
from ...imaging.noise import drawn, white_noise
from ...imaging.pixels import moved
from ...imaging.resize import size_of
from ...runtime.gpu.fusion import fused
from ...runtime.graphs import might, replayed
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
    controls = moved(torch.tensor([amount, share, warmth]), device)
    maps, by_room, spill, colour = _lights(panes, controls, places, furnishing)
    glow, zoom = maps[0, 2], spill.shape[2] / size[0]

    def glowing(rows: slice) -> Tensor:
        spans = torch.arange(rows.start, rows.stop), torch.arange(size[1])
        down, across = (
            at.to(device) for at in map(nearest_places, spans, glow.shape, size, strict=True)
        )
        return (glow[down] > 0).gather(1, across.expand(len(down), -1))

    def layer(rows: slice, photo: Tensor) -> Tensor:
        result = base(rows, photo)
        if not might(spill[:, :, max(0, int(rows.start * zoom) - 1) : int(rows.stop * zoom) + 2]):
            return result.clamp(0, 1)
        result = _with_spill(result, photo, enlarging(spill, size, rows), colour)
        lights = pick(lambda: glowing(rows), size, rows, photo)
        given = lights.of(result), lights.of(photo), lights.enlarged(maps), lights.nearest(glow)
        return lights.put(result, _with_glow(*given, colour, lights.nearest(panes.rooms), *by_room))

    return layer


@fused
def _with_spill(result: Tensor, photo: Tensor, spill: Tensor, colour: Tensor) -> Tensor:
    """Spilt light shows a surface's own colour; the lens adds a little that does not."""
    tint, washed = colour.chunk(2)
    return result.clamp(0, 1).lerp_(
        washed, torch.addcmul(0.2 * tint, photo, 0.75 * tint).mul_(spill)
    )


@fused
def _with_glow(
    outside: Tensor,
    photo: Tensor,
    maps: Tensor,
    own_glow: Tensor,
    colour: Tensor,
    room: Tensor,
    *by_room: Tensor,
) -> Tensor:
    room = room.long()
    near, toe, usual, *lamp = (table.take(room) for table in by_room)
    light, is_lit, level = luminance(photo), own_glow > 0, maps[:, 2:]
    # Curtains and furniture keep their shapes, as paler and darker parts of the glow.
    shapes = ((light + toe) / (usual + toe)).clamp_(0.2, 1.9)
    level_there = level * shapes.log_().mul_(1.1).exp_()  # A power, but vectorised.
    inside = exposed(torch.cat([channel * level_there for channel in lamp], 1))
    # Bars and the frame's inner edge have the room's light on them, and not the sky's.
    warmed = near * (1.2 * level).clamp_(max=0.75) * is_lit
    outside.lerp_(luminance(outside) * (1.25 * colour[3:] ** 1.3), warmed)
    # The room outshines what the glass mirrored, which would otherwise turn it pink.
    mirrored = outside * (1 - 0.82 * (3 * level).clamp_(max=1))
    glass = _glass_at(maps[:, :2], light) * is_lit
    return outside.lerp_(torch.addcmul(inside, mirrored, 1 - inside), glass)


@replayed
def _lights(
    panes: Panes, controls: Tensor, places: Noise, furnishing: Noise
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The glass with the glow behind it, tables by room, and the spilt light with its colours."""
    amount, share, warmth = controls.view(3, 1, 1)
    power, lamps = _switch_on(panes, share, warmth, places)
    glow = interiors(panes, power * amount[0], furnishing)
    spill = _spill(glow * _glass_at(panes.glass, panes.light), panes)
    # A large dark pane shows trees and streets by day, which a lit room outshines.
    near = smoothstep(panes.extents.amin(0), 6, 22)
    toes = 0.04 + near * (0.14 + 0.6 * panes.leafiness)
    by_room = torch.stack([near, toes, panes.levels, *lamps])
    return torch.cat([panes.glass, glow], 1), by_room, spill, _spilt_colours(warmth)


@fused
def _spilt_colours(warmth: Tensor) -> Tensor:
    """Its tint, and what it washes out to: with a blue sky's light, white would be pink."""
    colour = exposed(0.55 * bulb(warmth))
    return torch.cat([colour.sqrt(), (colour / colour.amax(0, keepdim=True)) ** 0.8])


@fused
def _glass_at(lines: Tensor, light: Tensor) -> Tensor:
    return smoothstep(lines[:, :1] * light + lines[:, 1:], 0.1, 0.9)


def _switch_on(panes: Panes, share: Tensor, warmth: Tensor, noise: Noise) -> tuple[Tensor, Tensor]:
    """Each room's power and lamp, drawn by its place, so that any size of photo agrees."""
    (across, down), size = panes.centres, size_of(panes.rooms)
    coarse, fine = (sample_at(field, size, down, across)[0] for field in noise)
    radii = panes.extents.prod(0).sqrt()
    large = smoothstep(radii, 6, 18)
    rooms = radii, large, (large * panes.chance).sum().view(1, 1), panes.chance
    power, lamps = _drawn_for_rooms(coarse, fine, *rooms, share, warmth)
    reflected = panes.originals != torch.arange(len(across), device=power.device)
    return power[0, panes.originals] * (1 - 0.55 * reflected), lamps[:, 0, panes.originals]


@fused
def _drawn_for_rooms(
    coarse: Tensor,
    fine: Tensor,
    radius: Tensor,
    is_large: Tensor,
    large_rooms: Tensor,
    chance: Tensor,
    share: Tensor,
    warmth: Tensor,
) -> tuple[Tensor, Tensor]:
    order, strength, tint = torch.special.ndtr(1.5 * coarse.where(radius > 6, fine))
    # A window that fills much of the frame is the picture's subject, and comes on early. One of
    # dozens is not: in a block of flats, someone is always out.
    prominence = is_large * smoothstep(large_rooms, 24, 14).maximum(smoothstep(radius, 24, 40))
    on = smoothstep(share * chance * 1.06 - order * (1 - 0.22 * prominence), 0, 0.06)
    power = on * (0.4 + 1.2 * strength).lerp(0.92 + 0.45 * strength, prominence)
    return power, bulb(warmth + (tint - 0.5) * (0.8 - 0.4 * prominence))


def _spill(emitted: Tensor, panes: Panes) -> Tensor:
    small = quartered(emitted)
    far = blur(small, 7)
    # More falls below a window than above it.
    below = far[:, :, (torch.arange(far.shape[2], device=far.device) - 4).clamp_min(0)]
    return _saturated(blurring(small, 1.5), below, streaks(small, panes.water))


@fused
def _saturated(near: Tensor, below: Tensor, on_water: Tensor) -> Tensor:
    return 0.5 * (0.9 * near + 1.6 * below).tanh() + 0.55 * (5 * on_water).tanh()
