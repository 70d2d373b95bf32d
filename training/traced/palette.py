"""The materials and habits that one building keeps throughout."""

import random
from dataclasses import replace

from ..drawn.composites import chance
from ..drawn.silhouettes import log_uniform
from .mesh import Material, Role, tone


def cladding(modern: bool) -> Material:
    white, cream = tone(0.85, 0.98, 0.012, 0.01), tone(0.6, 0.92, 0.06, 0.08)
    paint = random.choice([white, cream, tone(0.4, 0.8, 0.18), tone(0.2, 0.55, 0.06)])
    wood, stone = tone(0.25, 0.6, 0.06, 0.3), tone(0.4, 0.75, 0.05, 0.08)
    board, block = random.uniform(0.1, 0.22), random.uniform(0.12, 0.35)
    panel = (random.uniform(0.6, 2), random.uniform(0.5, 1.5))
    kinds = {
        Material(white): 1 + 5 * modern,
        Material(paint, grain=log_uniform(0.03, 0.3)): 2,
        Material(paint, course=(1e3, board), joints=random.uniform(0.3, 0.7)): 4 - 3.5 * modern,
        Material(paint, course=panel, joints=0.5, mottle=0.05): 1.5 * modern,
        Material(wood, course=(board, 1e3), joints=0.6, mottle=0.2, grain=0.2): 1,
        Material(wood, course=(3, board), joints=0.6, mottle=0.25, grain=0.2): 0.7,
        Material(tone(0.3, 0.55, 0.06, 0.3), course=(0.22, 0.08), joints=-1, mottle=0.25): 1.5,
        Material(stone, course=(2.2 * block, block), joints=0.6, mottle=0.35, grain=0.5): 1,
    }
    return random.choices(list(kinds), list(kinds.values()))[0]


class Palette:
    def __init__(self, modern: bool) -> None:
        self.modern = modern
        self.wall, self.accent = cladding(modern), cladding(modern)
        white, black = tone(0.85, 1, 0.01), tone(0.05, 0.22, 0.04)
        frames = [white, black, tone(0.3, 0.7, 0.02), tone(0.25, 0.5, 0.08, 0.3)]
        frame = random.choices(frames, [2, 6, 2, 1] if modern else [7, 1, 0.5, 1.5])[0]
        self.frame = Material(frame, Role.FRAME)
        self.trim = Material(random.choices([white, frame, self.wall.colour], [4, 1, 1])[0])
        self.soffit = random.choice([self.trim, self.trim, self.accent, Material(black)])
        self.metal = Material(random.choice([black, white, tone(0.4, 0.7, 0.01)]))
        self.shutter = Material(random.choice([white, black, tone(0.2, 0.7, 0.25)]))
        tiles = random.choice([tone(0.15, 0.5, 0.04), tone(0.35, 0.65, 0.06, 0.33)])
        course = random.choice([(0.3, 0.18), (0.25, 0.3), (0.45, 1e3)])
        self.roof = Material(tiles, course=course, joints=0.6, mottle=0.2, grain=0.3)
        clear = random.choice([tone(0.7, 0.92, 0.02, -0.03), tone(0.45, 0.8, 0.12, -0.17)])
        self.glass = Material(clear, Role.PANE, gloss=log_uniform(0.025, 0.35))
        tint = tone(0.8, 0.96, 0.03, -0.06)
        self.screen = replace(
            self.glass, colour=tint, role=Role.SCREEN, gloss=log_uniform(0.04, 0.3)
        )
        self.cloth = Material(random.choice([white, tone(0.45, 0.95, 0.08, 0.04)]))
        self.folds = log_uniform(0.002, 0.03)
        self.border = log_uniform(0.03, 0.1)
        self.recess = log_uniform(0.05, 0.4) if modern or chance(0.4) else 0.06
        self.bars = (
            (1, 1) if modern or chance(0.4) else (random.randint(2, 3), random.randint(1, 3))
        )
        self.sashes = 1 if modern else random.choice([1, 2, 2])
        self.casing = 0 if modern or chance(0.25) else random.uniform(0.06, 0.16)
        self.shuttered = not modern and chance(0.35)
        self.arched, self.balconied = (not modern and chance(0.18) for _ in range(2))
        half = random.uniform(0.07, 0.13)  # Then its height, its taper and its cap's height.
        self.lantern = (half, *(random.uniform(*s) for s in ((0.17, 0.32), (0.5, 1), (0.04, 0.16))))
        self.lantern_metal = Material(random.choices([black, white, frames[3]], [8, 1, 1])[0])
        self.lantern_glass = Material(tone(0.25, 0.9, 0.05, 0.02), Role.LAMP, grain=0.5)
        self.dressings = [usual * random.random() ** 2 for usual in (2, 1.3, 0.7, 1)]
        self.railing = random.choices(["glass", "bars", "rails", "wall"], [5 * modern, 2, 1, 1])[0]
