"""The page: its layout, and what each control does."""

import html
import os
import re
from collections.abc import Callable
from dataclasses import fields
from functools import partial, wraps
from typing import Any

import gradio as gr

from ..errors import GloamingError
from ..models import Models, gpu_memory_errors
from ..nodes import looks, stages
from ..nodes.base import Node
from ..nodes.photoreal import GloamingLift
from ..options import PRESETS, TIMES
from .graph import LOOKS_OWN, Controls
from .studio import FORMATS, Studio

HOUR = 3600
_MASK_CHOICES = [("Sky", "sky_mask"), ("Windows", "window_mask")]


def plain(error: Exception) -> str:
    """The message without the server's folders."""
    folders = r"(?:[A-Za-z]:)?[\\/]\S*?(?:[0-9a-f]{32,}|gloaming-\w+)" + re.escape(os.sep)
    return re.sub(folders, "", str(error))


def _speaking_plainly(handler: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(handler)
    def wrapped(*arguments: Any) -> Any:
        try:
            with gpu_memory_errors():
                return handler(*arguments)
        except GloamingError as error:
            # Gradio shows the message as HTML, and it may hold a file's name.
            text = html.escape(plain(error), quote=False)
            raise gr.Error(text, title="That did not work", print_exception=False) from error

    return wrapped


def _widget(node: type[Node], socket: str, label: str, default: Any, info: bool = True) -> Any:
    """A control with the limits and the help of a node's input."""
    kind, options = (node.REQUIRED | node.OPTIONAL)[socket]
    described = {"label": label, "value": default, "info": options["tooltip"] if info else None}
    if isinstance(kind, list):
        return gr.Radio(kind, **described)
    if kind == "BOOLEAN":
        return gr.Checkbox(**described)
    least = LOOKS_OWN if default == LOOKS_OWN else options["min"]
    return gr.Slider(least, options["max"], step=options.get("step", 1), **described)


class Page:
    def __init__(self, models: Models) -> None:
        self.models = models
        self.controls: dict[str, Any] = {}
        with gr.Blocks(
            title="Gloaming", analytics_enabled=False, delete_cache=(600, HOUR)
        ) as self.blocks:
            # Gradio copies this for each visitor, whose first event puts a studio in it.
            self.state = gr.State([], time_to_live=HOUR)
            gr.Markdown(
                "# Gloaming\nGolden hour, blue hour or night, from a day photo.", elem_id="title"
            )
            with gr.Row():
                with gr.Column(scale=7, min_width=320):
                    self._lay_out_views()
                with gr.Column(scale=3, min_width=300):
                    self._lay_out_controls()
            self._wire_previews()
            self._wire_exports()
            self._wire_api()

    def _lay_out_views(self) -> None:
        self.photo = gr.File(label="Day photo", height=130, elem_id="photo")
        with gr.Tab("Result") as self.result_tab:
            self.result = gr.ImageSlider(
                show_label=False,
                interactive=False,
                max_height=540,
                slider_position=25,
                buttons=["fullscreen"],
                elem_id="result",
            )
            self.presets = gr.Gallery(
                show_label=False,
                columns=len(PRESETS),
                allow_preview=False,
                object_fit="cover",
                format="jpeg",
                buttons=[],
                visible=False,
                elem_id="presets",
            )
        with gr.Tab("Stages") as self.stages_tab:
            self.stages = gr.Gallery(
                show_label=False, columns=2, object_fit="contain", format="jpeg", elem_id="stages"
            )
        with gr.Tab("Masks") as self.masks_tab:
            self.mask = gr.Radio(
                _MASK_CHOICES,
                value="sky_mask",
                label="Mask",
                info="Paint green to add, red to remove.",
            )
            self.editor = gr.ImageEditor(
                show_label=False,
                sources=(),
                transforms=(),
                layers=False,
                format="png",
                height=560,
                brush=gr.Brush(24, ["#00e070", "#ff3040"], "#00e070", "fixed"),
                buttons=[],
                elem_id="editor",
            )
            with gr.Row():
                self.apply = gr.Button("Apply strokes", variant="primary")
                self.reset = gr.Button("Start again")
        with gr.Tab("Many photos"):
            self.many = gr.File(
                label="Photos to give this look", file_count="multiple", elem_id="many"
            )
            self.render_many = gr.Button("Render all into a zip", variant="primary")
        with gr.Tab("Lift an edit"):
            self.edit = gr.File(
                label="A small edit of the photo, from any tool", height=130, elem_id="edit"
            )
            self.keep_sky = _widget(GloamingLift, "keep_sky", "Keep the edit's sky", False)
            self.lifted = gr.ImageSlider(
                show_label=False, interactive=False, max_height=460, format="png", elem_id="lifted"
            )
            self.download_lift = gr.Button("Download the lifted photo", variant="primary")

    def _add(self, name: str, node: type[Node], socket: str, label: str, info: bool = True) -> None:
        self.controls[name] = _widget(node, socket, label, getattr(Controls, name), info)

    def _lay_out_controls(self) -> None:
        with gr.Group():
            self._add("hour", looks.GloamingTimeOfDay, "hour", "Time of day")
            self._add("strength", stages.GloamingBlend, "strength", "Strength", info=False)
            self._add("windows", stages.GloamingLightWindows, "amount", "Window lights", info=False)
        self.format = gr.Radio(list(FORMATS), value="PNG", label="Format")
        self.download = gr.Button("Download full size", variant="primary")
        self.files = gr.File(
            label="Ready to save", file_count="multiple", visible=False, elem_id="files"
        )
        with gr.Accordion("Reference or saved look", open=False):
            self.reference = gr.File(
                label="A dusk photo or a look file", height=130, elem_id="reference"
            )
            self.time = gr.Radio(
                ["auto", *TIMES], value="auto", label="The reference's time of day"
            )
        with gr.Accordion("Light", open=False):
            self._add("exposure", stages.GloamingTranslateForeground, "exposure", "Exposure")
            self._add("lamps", stages.GloamingTranslateForeground, "lamps", "Lamps")
            self._add(
                "shadow_lift", stages.GloamingTranslateForeground, "shadow_lift", "Shadow lift"
            )
            self._add("share", stages.GloamingLightWindows, "share", "Windows lit")
            self._add("warmth", stages.GloamingLightWindows, "warmth", "Window warmth")
            self.controls["seed"] = gr.Slider(0, 999, 0, step=1, label="Variation")
        with gr.Accordion("Sky", open=False):
            self._add("sky", stages.GloamingTranslateBackground, "source", "Source")
            self._add("shift", stages.GloamingTranslateBackground, "shift", "Shift")
            self._add("flip", stages.GloamingTranslateBackground, "flip", "Flip", info=False)
            self.sky_image = gr.File(label="Your own sky", height=130)
        with gr.Accordion("Blend", open=False):
            self._add("blend", stages.GloamingBlend, "method", "Method")
            self._add("colour_weight", stages.GloamingBlend, "colour_weight", "Colour weight")
            self._add("iterations", stages.GloamingBlend, "iterations", "Iterations")
        with gr.Accordion("Export", open=False):
            self.save_look = gr.Button("Save the look")
            self.animate = gr.Button("Day-to-night animation")
            self.export = gr.Button("ComfyUI workflow")

    def _on(
        self, action: Callable[..., Any], inputs: Any = (), outputs: Any = ()
    ) -> dict[str, Any]:
        """A listener's arguments, for `action(studio, controls, *inputs)`."""
        names = [field.name for field in fields(Controls)]

        @_speaking_plainly
        def handler(state: list[Studio], *values: Any) -> Any:
            if not state:
                state.append(Studio(self.models))
            controls = Controls(**dict(zip(names, values, strict=False)))
            return action(state[0], controls, *values[len(names) :])

        return {
            "fn": handler,
            "inputs": [self.state, *(self.controls[name] for name in names), *inputs],
            "outputs": list(outputs),
            "api_visibility": "private",
            "show_progress": "minimal",
            # One queue: renders use every core, and a visitor's events stay in order.
            "concurrency_id": "render",
        }

    def _wire_previews(self) -> None:
        hour = self.controls["hour"]

        def preview(studio: Studio, controls: Controls) -> Any:
            if not studio.has_photo:
                return gr.skip()
            stages = studio.stages(controls) if studio.shows_stages else gr.skip()
            return tuple(studio.before_and_after(controls)), stages

        def show_stages(shown: bool, studio: Studio, controls: Controls) -> Any:
            studio.shows_stages = shown
            return studio.stages(controls) if shown else gr.skip()

        def pick(state: list[Studio], event: gr.SelectData) -> Any:
            if not state:
                return gr.skip()
            state[0].choose_preset(PRESETS[event.index])
            return state[0].own_hour, None

        def follow(studio: Studio, _: Controls, path: str | None, time: str) -> float:
            if path:
                studio.choose_reference(path, time)
            else:
                studio.choose_preset(studio.preset)
            return studio.own_hour

        def paint(studio: Studio, _: Controls, mask: str, drawing: dict[str, Any] | None) -> Any:
            for strokes in (drawing or {}).get("layers", []) if studio.has_photo else []:
                studio.paint(mask, strokes)
            return studio.overlay(mask)

        def unpaint(studio: Studio, _: Controls, mask: str) -> Any:
            studio.paint(mask, None)
            return studio.overlay(mask)

        refresh = self._on(preview, outputs=[self.result, self.stages])
        thumbnails = self._on(
            # Chen et al.'s translators take no light from a preset.
            lambda s, _: (
                gr.skip() if s.models.chen else gr.update(value=s.thumbnails(), visible=True)
            ),
            (),
            [self.presets],
        )
        opened = self.photo.upload(
            **self._on(lambda studio, _, path: studio.open(path), [self.photo])
        )
        opened.success(**refresh).success(**thumbnails)
        moves = [control.change for control in self.controls.values()]
        gr.on(moves, trigger_mode="always_last", **refresh)
        picked = self.presets.select(
            pick,
            [self.state],
            [hour, self.reference],
            api_visibility="private",
            concurrency_id="render",
        )
        references = [self.reference.upload, self.reference.clear, self.time.input]
        for changed in (
            picked,
            gr.on(references, **self._on(follow, [self.reference, self.time], [hour])),
            self.sky_image.change(
                **self._on(lambda s, _, path: s.choose_sky(path), [self.sky_image])
            ),
            self.apply.click(**self._on(paint, [self.mask, self.editor], [self.editor])),
            self.reset.click(**self._on(unpaint, [self.mask], [self.editor])),
        ):
            changed.success(**refresh)
        for tab, shown in ((self.stages_tab, True), (self.result_tab, False)):
            tab.select(**self._on(partial(show_stages, shown), outputs=[self.stages]))
        lift = self._on(
            lambda studio, _, path, sky: studio.preview_lift(path, sky) if path else None,
            [self.edit, self.keep_sky],
            [self.lifted],
        )
        gr.on([self.edit.change, self.keep_sky.input], **lift)
        opened.success(**lift)
        overlay = self._on(lambda studio, _, mask: studio.overlay(mask), [self.mask], [self.editor])
        gr.on([self.masks_tab.select, self.mask.input], **overlay)

    def _wire_exports(self) -> None:
        def offer(button: gr.Button, make: Callable[..., list[Any]], inputs: Any = ()) -> None:
            def action(*arguments: Any) -> Any:
                return gr.update(value=[str(path) for path in make(*arguments)], visible=True)

            listener = self._on(action, inputs, [self.files])
            listener.update(show_progress="full", show_progress_on=[self.result, self.many])
            button.click(**listener)

        def many(studio: Studio, controls: Controls, paths: list[str], kind: str) -> list[Any]:
            archive, faults = studio.download_many(paths, controls, kind, gr.Progress().tqdm)
            for fault in faults:
                gr.Warning(html.escape(plain(fault)), title="One photo was left out")
            return [archive]

        offer(self.download, lambda studio, c, kind: [studio.download(c, kind)], [self.format])
        offer(self.render_many, many, [self.many, self.format])
        offer(self.save_look, lambda studio, controls: [studio.save_look(controls)])
        offer(
            self.animate, lambda studio, controls: [studio.animation(controls, gr.Progress().tqdm)]
        )
        offer(
            self.download_lift,
            lambda studio, _, *choices: [studio.download_lift(*choices)],
            [self.edit, self.keep_sky, self.format],
        )
        offer(self.export, Studio.workflow)

    def _wire_api(self) -> None:
        output = gr.File(visible=False)

        @_speaking_plainly
        def render(
            photo: str,
            preset: str = "blue",
            reference: str | None = None,
            strength: float = 1.0,
            seed: int = 0,
            format: str = "PNG",
        ) -> str | None:
            """Render a photo at full size, under a preset or a reference photo or look file."""
            studio = Studio(self.models)
            studio.open(photo)
            studio.choose_preset(preset)
            if reference:
                studio.choose_reference(reference)
            controls = Controls(hour=studio.own_hour, strength=strength, seed=seed)
            return output.move_resource_to_block_cache(studio.download(controls, format))

        preset = gr.Dropdown(list(PRESETS), value="blue", visible=False)
        inputs = [self.photo, preset, self.reference, self.controls["strength"]]
        inputs += [gr.Number(0, precision=0, visible=False), self.format]
        gr.Button(visible=False).click(
            render, inputs, output, api_name="render", concurrency_id="render"
        )
