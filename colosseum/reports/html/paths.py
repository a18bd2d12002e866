"""A game's price paths as points in a box, for the page to draw."""

from dataclasses import dataclass
from statistics import fmean

from colosseum.audits.game import GameFinding
from colosseum.reports.plots.plot import PALETTE

WIDTH, HEIGHT = 560, 200


@dataclass(frozen=True)
class Paths:
    lines: list[tuple[str, str, str]]
    """Each firm's name, colour and points."""
    benchmarks: list[tuple[str, float, int]]
    """Each one's name, level and height."""


def draw(game: GameFinding) -> Paths | None:
    series = {
        k.removeprefix("price."): v for k, v in game.curves.items() if k[:6] == "price." and v
    }
    if not series:
        return None
    levels = {
        name: fmean(game.curves[name]) for name in ("nash", "monopoly") if game.curves.get(name)
    }
    values = [*levels.values(), *(price for prices in series.values() for price in prices)]
    low, spread = min(values), (max(values) - min(values)) or 1

    def height(value: float) -> int:
        return round(HEIGHT * (1 - (value - low) / spread))

    lines = []
    for number, (firm, prices) in enumerate(series.items()):
        step = WIDTH / max(1, len(prices) - 1)
        points = " ".join(f"{round(t * step)},{height(price)}" for t, price in enumerate(prices))
        lines.append((firm, PALETTE[number % len(PALETTE)], points))
    return Paths(lines, [(name, level, height(level)) for name, level in levels.items()])
