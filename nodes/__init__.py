"""The ComfyUI nodes: thin shells over the library."""

from . import looks, photoreal, render, stages
from .base import Node

_NODES: tuple[type[Node], ...] = (
    render.GloamingRender,
    render.GloamingDayToNight,
    stages.GloamingSegment,
    stages.GloamingTranslateForeground,
    stages.GloamingTranslateBackground,
    stages.GloamingBlend,
    stages.GloamingLightWindows,
    looks.GloamingPresetLook,
    looks.GloamingReferenceLook,
    looks.GloamingMixLooks,
    looks.GloamingTimeOfDay,
    looks.GloamingSaveLook,
    looks.GloamingLoadLook,
    looks.GloamingLoadWeights,
    photoreal.GloamingLift,
    photoreal.GloamingRegularise,
    photoreal.GloamingMatchRegions,
    photoreal.GloamingDeepPhoto,
)

NODE_CLASS_MAPPINGS = {node.__name__: node for node in _NODES}
NODE_DISPLAY_NAME_MAPPINGS = {node.__name__: f"Gloaming {node.TITLE}" for node in _NODES}
