"""What the plots of several games draw alike."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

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
