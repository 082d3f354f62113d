"""Self-contained HTML pages of plotly figures, tables and notes. Users' text stays text."""

import base64
import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import plotly.graph_objects as go
import plotly.io
from jinja2 import Environment, PackageLoader
from plotly.offline import get_plotlyjs

from ...configs.atomic import write_atomically
from ...processing.signals import Floats

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f7f7f", "#000000")
"""After Okabe and Ito: they stay apart for colour-blind readers."""
# Plotly checks and copies the template for each figure. Its own large ones take a third of a report's time.
_AXIS = {"gridcolor": "#e8ecf0", "zerolinecolor": "#d5dbe1", "ticks": "", "automargin": True}
_TEMPLATE = {"layout": {"font": {"color": "#1c2733"}, "xaxis": _AXIS, "yaxis": _AXIS}}
# Plotly's toolbar would cover a narrow figure, and offer to upload its data to its makers' site.
_CONFIG = {"displayModeBar": False, "responsive": True, "showSendToCloud": False, "doubleClick": "reset"}


@dataclass(frozen=True)
class Table:
    """Cells are shown as `str` gives them. With no header, each row's first cell heads it."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True)
class Banner:
    """A conclusion. Its tone is "good", "bad" or "unsure"."""

    text: str
    tone: str


@dataclass(frozen=True)
class Folded:
    """Parts that show only once their title is clicked."""

    title: str
    parts: Sequence["Part"]


Part: TypeAlias = str | Banner | Table | Folded | go.Figure
"""A string is a paragraph."""


def plain(text: str) -> str:
    """A label or name made safe for use inside a figure, where plotly reads tags and `%{...}` templates."""
    return html.escape(text, quote=False).replace("%{", "%&#123;")


def new_figure(title: str, x_title: str, y_title: str, height: int = 360) -> go.Figure:
    """An empty figure in the house style. Its titles may hold users' text."""
    return go.Figure(
        layout={
            "template": _TEMPLATE,
            "colorway": COLOURS,
            "height": height,
            "margin": {"l": 60, "r": 15, "t": 10, "b": 50},
            "title": {"text": plain(title)},
            "legend": {"orientation": "h", "x": 0, "y": 0, "yref": "container", "yanchor": "bottom"},
            "xaxis": {"title": {"text": plain(x_title)}},
            "yaxis": {"title": {"text": plain(y_title)}, "exponentformat": "power"},
        }
    )


def add_curve(figure: go.Figure, step: float, values: Floats) -> None:
    """Draw values at equal steps from 0, as the figure's first trace. All are kept, and a zoom shows them."""
    figure.add_scatter(mode="lines", line_width=1, fillcolor=COLOURS[0], showlegend=False, name="", zorder=1)
    curve = {"step": step, "values": base64.b64encode(np.asarray(values, "<f4").tobytes()).decode()}
    figure.update_layout(meta=curve, xaxis_range=[0, step * max(len(values) - 1, 1)], yaxis_fixedrange=True)


def render_page(title: str, sections: Mapping[str, Sequence[Part]], *, for_paper: bool = False) -> str:
    """One page that needs no network, with each section's parts under its heading.

    A page `for_paper` is as wide as a sheet, so that its figures print as they are drawn. Their legends
    are text, which can wrap.
    """
    templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True)
    return templates.get_template("charts.html").render(
        title=title,
        for_paper=for_paper,
        sections={
            heading: [_fields(part, for_paper) for part in parts] for heading, parts in sections.items()
        },
        plotly_js=get_plotlyjs(),
    )


def write_page(
    path: Path, title: str, sections: Mapping[str, Sequence[Part]], *, for_paper: bool = False
) -> None:
    """Save `render_page` atomically."""
    page = render_page(title, sections, for_paper=for_paper)
    with write_atomically(path) as file:
        file.write(page.encode("utf-8", errors="replace"))


def _fields(part: Part, for_paper: bool) -> dict[str, object]:
    if isinstance(part, str):
        return {"text": part}
    if isinstance(part, Banner):
        return {"banner": part}
    if isinstance(part, Table):
        return {"table": part}
    if isinstance(part, Folded):
        return {"folded": part.title, "parts": [_fields(each, for_paper) for each in part.parts]}
    # The title becomes a caption, which can wrap.
    drawn = part.to_plotly_json()
    caption = html.unescape(drawn["layout"].pop("title", {}).get("text", ""))
    key = _key(drawn["data"]) if for_paper else []
    if for_paper:
        drawn["layout"]["showlegend"] = False
    # Plotly's JSON writes < and / as escapes, so no text in a figure can close its script.
    markup = plotly.io.to_html(
        drawn,
        config=_CONFIG,
        include_plotlyjs=False,
        post_script="followZoom(document.getElementById('{plot_id}'));",
        full_html=False,
        validate=False,
    )
    return {"figure": markup, "caption": caption, "key": key}


def _key(traces: Sequence[dict[str, Any]]) -> list[dict[str, str]]:
    """The name and the look of each named line."""
    return [
        {"name": html.unescape(trace["name"]), "color": COLOURS[index % len(COLOURS)]} | trace.get("line", {})
        for index, trace in enumerate(traces)
        if trace.get("name") and trace.get("showlegend", True)
    ]
