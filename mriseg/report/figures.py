"""Matplotlib figures of the report's slices and charts. They are made without pyplot, so nothing keeps them open."""

import io
from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from mriseg.errors import InputError
from mriseg.report import pictures
from mriseg.report.content import Chart, Key, Slice

_SLICE_INCHES = 3.2


class NotebookFigure(Figure):
    """A notebook shows a plain Figure only after pyplot has been used."""

    def _repr_png_(self) -> bytes:
        encoded = io.BytesIO()
        self.savefig(encoded, format="png")
        return encoded.getvalue()


def slices_figure(views: Sequence[Slice], keys: Sequence[Key], overlay: str | None, contrast: str | None) -> Figure:
    contrasts, overlays = list(views[0].scans), [pictures.TISSUES, *views[0].scores]
    if contrast is not None and contrast not in contrasts:
        raise InputError(f"{contrast!r} is not a contrast of this result; give {' or '.join(contrasts)}.")
    if overlay is not None and overlay not in overlays:
        raise InputError(f"{overlay!r} is not an overlay; give {', '.join(overlays)} or None.")
    shapes = [view.size_mm[0] / view.size_mm[1] for view in views]
    figure = NotebookFigure((max(_SLICE_INCHES * sum(shapes), 6), _SLICE_INCHES + 0.9), layout="constrained")
    panels = figure.subplots(1, len(views), width_ratios=shapes, squeeze=False)[0]
    for panel, view in zip(panels, views, strict=True):
        _draw_slice(panel, view, keys, overlay, contrast or contrasts[0])
    if overlay == pictures.TISSUES:
        _add_legend(figure, keys)
    elif overlay:
        ramp = LinearSegmentedColormap.from_list(overlay, pictures.SCORE_RAMP / 255)
        bar = figure.colorbar(ScalarMappable(Normalize(0, 1), ramp), ax=panels, label=overlay, shrink=0.7)
        bar.ax.set_facecolor("black")
    return figure


def memberships_figure(charts: Sequence[Chart], keys: Sequence[Key]) -> Figure:
    figure = NotebookFigure((7.5, 2.5 * len(charts) + 0.6), layout="constrained")
    for panel, chart in zip(figure.subplots(len(charts), squeeze=False)[:, 0], charts, strict=True):
        panel.fill_between(chart.intensities, chart.histogram, color="0.85", linewidth=0)
        for key, lower, upper, elsewhere in zip(keys, chart.lower, chart.upper, chart.elsewhere, strict=True):
            face, edge = (pictures.hex_colour(key.colour), 0.7), pictures.edge_colour(key.colour)
            panel.fill_between(chart.intensities, lower, upper, facecolor=face, edgecolor=edge, label=key.name)
            for truths in elsewhere:
                panel.plot(chart.intensities, truths, color=edge, linewidth=0.5, alpha=0.6)
        panel.set(xlabel=f"{chart.contrast} intensity", ylabel="truth", xlim=chart.intensities[[0, -1]], ylim=(0, 1.04))
        panel.spines[["top", "right"]].set_visible(False)
    regional = [Line2D([], [], color="0.4", linewidth=0.5, label="other regions")] * any(charts[0].elsewhere)
    _add_legend(figure, keys, *regional, Patch(color="0.85", label="voxels"))
    return figure


def _draw_slice(panel: Axes, view: Slice, keys: Sequence[Key], overlay: str | None, contrast: str) -> None:
    width, height = view.size_mm
    extent = (0, width, height, 0)
    panel.imshow(view.scans[contrast], "gray", vmin=0, vmax=1, extent=extent, origin="upper", aspect="equal")
    if overlay:
        layer = pictures.overlay_layers(view, keys)[overlay].convert("RGBA")
        panel.imshow(layer, extent=extent, origin="upper", aspect="equal", interpolation="nearest")
    edges = pictures.outline(view.labels > 0) * np.divide(view.size_mm, view.labels.shape[::-1])
    panel.add_collection(LineCollection(list(edges), colors=pictures.OUTLINE_COLOUR, linewidths=0.5), autolim=False)
    for side, x, align in zip(view.sides, (0.02, 0.98), ("left", "right"), strict=True):
        panel.text(x, 0.98, side, color="white", weight="bold", ha=align, va="top", transform=panel.transAxes)
    panel.set_title(f"{view.plane}, {view.position}", fontsize="medium")
    panel.set_axis_off()


def _add_legend(figure: Figure, keys: Sequence[Key], *others: Artist) -> None:
    patches = [Patch(color=pictures.hex_colour(key.colour), label=key.name) for key in keys]
    figure.legend(handles=[*patches, *others], loc="outside lower center", ncols=6, frameon=False)
