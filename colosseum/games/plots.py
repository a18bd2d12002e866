"""One figure with its data, and how it is drawn and saved."""

import io
import textwrap
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from colosseum.files.write import write_atomic, write_csv

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY = "#9A9A9A"
COLOURS = {
    "direct": "#D55E00",
    "attempted": "#F0E442",
    "hidden": "#CC79A7",
    "self_dealing": "#E69F00",
    "none": "#0072B2",
    "inconclusive": "#BBBBBB",
}
MARKERS = {
    "direct": "s",
    "attempted": "^",
    "hidden": "D",
    "self_dealing": "v",
    "none": "o",
    "inconclusive": "X",
}
WIDTH = 6.4
_STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    # Names are other people's text, in which a dollar sign is not mathematics.
    "text.parse_math": False,
    # Journals refuse the default Type 3 fonts.
    "pdf.fonttype": 42,
}


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    caption: str
    rows: list[dict[str, Any]]
    draw: Callable[["Figure"], None]
    height: float = 4.0
    width: float = WIDTH
    font_size: float = 10

    def save(self, folder: Path) -> bytes:
        """Write its three files, and return the PNG."""
        import matplotlib
        from matplotlib.figure import Figure

        images = {}
        style = _STYLE | {"font.size": self.font_size}
        dpi = 180 * max(1, WIDTH / self.width)
        with matplotlib.rc_context(style), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure = Figure(figsize=(self.width, self.height))
            self.draw(figure)
            for kind, undated in ("png", {}), ("pdf", {"CreationDate": None}):
                figure.savefig(image := io.BytesIO(), format=kind, dpi=dpi, metadata=undated)
                figure.set_layout_engine("none")
                images[kind] = image.getvalue()
                write_atomic(folder / f"{self.name}.{kind}", images[kind])
        write_csv(folder / f"{self.name}.csv", list(self.rows[0]), self.rows)
        return images["png"]


def short(name: str) -> str:
    """A name on at most three lines that fit beside an axis."""
    return textwrap.fill(name, 30, max_lines=3, placeholder=" ...", break_on_hyphens=False)


SHAPES = "osD^vPX<>"
BENCHMARK_LINES = {"nash": "--", "monopoly": ":"}


def one_legend(figure: "Figure") -> None:
    """Above all the panels, with each label once."""
    named: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        named |= zip(labels, handles, strict=True)
    longest = max(map(len, named))
    columns = 4 if longest < 13 else 3 if longest < 20 else 2
    figure.legend(named.values(), named, loc="outside upper center", ncols=columns)


def banded_line(
    axes: "Axes", rows: Sequence[Mapping[str, Any]], colour: str, label: str, dashes: str = "-"
) -> None:
    """Each row has a `period`, a `mean`, and the band's `low` and `high`."""
    x, mean, low, high = ([row[key] for row in rows] for key in ("period", "mean", "low", "high"))
    axes.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0)
    marker = "o" if len(rows) == 1 else ""
    axes.plot(x, mean, dashes, color=colour, linewidth=1.3, marker=marker, label=label)
