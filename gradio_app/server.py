"""Starting the app."""

from pathlib import Path

import gradio as gr

from ..models import Models
from .page import Page


def serve(models: Models, port: int, address: str = "127.0.0.1", share: bool = False) -> None:
    models.load_stages()  # Any download shows its progress in the terminal, before the page opens.
    # System fonts, as the default theme's would be fetched from Google.
    theme = gr.themes.Base(
        primary_hue="orange",
        neutral_hue="slate",
        radius_size="lg",
        font=["system-ui", "sans-serif"],
        font_mono=["ui-monospace", "monospace"],
    )
    Page(models).blocks.launch(
        server_name=address,
        server_port=port,
        share=share,
        max_file_size="300mb",
        state_session_capacity=32,
        enable_monitoring=False,
        run_history=False,
        ssr_mode=False,
        footer_links=["api"],
        theme=theme,
        css_paths=Path(__file__).with_name("page.css"),
    )
