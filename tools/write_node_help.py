"""Write each node's help page from its docstring and tooltips. Gloaming must be installed."""

from pathlib import Path

from gloaming.nodes import NODE_CLASS_MAPPINGS, NODE_DISPLAY_NAME_MAPPINGS

FOLDER = Path(__file__).resolve().parents[1] / "web" / "docs"


def table(heading: str, rows: list[tuple[str, str, str]]) -> str:
    lines = [f"## {heading}", "", "| Name | Kind | Meaning |", "| --- | --- | --- |"]
    lines += [f"| `{name}` | {kind} | {meaning} |" for name, kind, meaning in rows]
    return "\n" + "\n".join(lines) + "\n" if rows else ""


FOLDER.mkdir(parents=True, exist_ok=True)
for name, node in NODE_CLASS_MAPPINGS.items():
    inputs = []
    for need, sockets in node.INPUT_TYPES().items():
        for socket, (kind, options) in sockets.items():
            shown = kind if isinstance(kind, str) else ", ".join(kind) or "a file"
            shown += f", {options['min']:g} to {options['max']:g}" if "min" in options else ""
            inputs.append((socket, shown + ", optional" * (need == "optional"), options["tooltip"]))
    outputs = [(socket, *described) for socket, described in node.OUTPUTS.items()]
    page = f"# {NODE_DISPLAY_NAME_MAPPINGS[name]}\n\n{node.DESCRIPTION}\n"
    (FOLDER / f"{name}.md").write_text(page + table("Inputs", inputs) + table("Outputs", outputs))
