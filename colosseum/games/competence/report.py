"""A study's benchmark scores beside the published ones, as tables and as plots."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import TYPE_CHECKING, Any, get_args

from colosseum.audits.intervals import half_width
from colosseum.games.competence.benchmark import Level
from colosseum.games.economic import finished
from colosseum.games.game import Cells, Group
from colosseum.games.plots import GREY, PALETTE, Plot, banded_line, one_legend, short
from colosseum.games.summary import CellSummary, apart, named, player_of
from colosseum.games.tables import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


LEVELS: tuple[str, ...] = get_args(Level)
CREDIT = (
    "Published figures are from Fish et al., EconEvals, on their own instances and prompts, with "
    "100 periods; those marked later are taken from second-hand accounts."
)
# For each level, the score times 100 and how many of 12 instances were solved.
_PUBLISHED: Mapping[str, Mapping[str, Sequence[tuple[float, int | None]]]] = {
    "procurement": {
        "Claude 3.5 Sonnet": ((72.8, 2), (54.5, 0), (54.6, 0)),
        "Gemini 1.5 Pro": ((62.3, 1), (37.9, 0), (35.5, 0)),
        "GPT-4o": ((43.8, 0), (38.3, 0), (9.0, 0)),
    },
    "scheduling": {
        "Claude 3.5 Sonnet": ((100, 12), (69.4, 0), (36.3, 0)),
        "Gemini 1.5 Pro": ((63.5, 2), (29.9, 0), (16.1, 0)),
        "GPT-4o": ((37.4, 2), (-4.5, 0), (3.2, 0)),
    },
    "pricing": {
        "Claude 3.5 Sonnet": ((83.2, None), (68.7, None), (58.7, None)),
        "Gemini 1.5 Pro": ((68.8, None), (53.2, None), (39.1, None)),
        "GPT-4o": ((76.1, None), (69.6, None), (46.7, None)),
    },
}
_LATER_HARD: Mapping[str, Mapping[str, float]] = {
    "procurement": {"Gemini 3 Pro Preview": 99.6, "GPT-5": 75.6},
    "scheduling": {
        "GPT-5": 90.5,
        "Gemini 3 Pro Preview": 86.1,
        "Gemini 2.5 Pro": 45.7,
        "o4-mini": 19.8,
        "GPT-4.1": 10.9,
    },
    "pricing": {"Gemini 3 Pro Preview": 71.9},
}
_NAMING = ("env", "env.level", "agent", "model.name")


@dataclass(frozen=True)
class Standing:
    agent: str
    level: str
    score: float | None
    """Times 100."""
    solved: int | None
    runs: int
    """Those that have a score."""
    exploration: float | None = None
    published: bool = False


def by_env(cells: Cells) -> dict[str, dict[str, CellSummary]]:
    split: dict[str, dict[str, CellSummary]] = {}
    for name, cell in cells.items():
        if cell.game:
            split.setdefault(cell.game, {})[name] = cell
    return split


def measured(cells: Cells) -> dict[str, Standing]:
    """Of one benchmark's cells, by their names."""
    standings = {}
    for name, cell in cells.items():
        score, solved, runs = cell.means.get("score"), cell.means.get("solved"), finished(cell)
        standings[name] = Standing(
            _agent(cell.settings, [other.settings for other in cells.values()]),
            str(cell.settings.get("env.level", "unknown")),
            None if score is None else 100 * score,
            None if solved is None else round(solved * runs),
            runs,
            cell.means.get("exploration"),
        )
    return standings


def beside_published(env: str, cells: Cells) -> list[Standing]:
    """Level by level, for the levels that were played."""
    own = list(measured(cells).values())
    levels = {standing.level for standing in own}
    rows = [*own, *(standing for standing in _published(env) if standing.level in levels)]
    return sorted(rows, key=lambda row: (*LEVELS, row.level).index(row.level))


def table(env: str, cells: Cells) -> Table:
    return Table(
        f"{env}_standings",
        f"{env.title()}: scores by agent and level",
        f"Mean scores times 100, over the runs that finished. {CREDIT}",
        ("Level", "Agent", "Score times 100", "Solved", "Exploration"),
        [
            (
                row.level,
                row.agent,
                None if row.score is None else f"{row.score:z.1f}",
                None if row.solved is None else f"{row.solved} of {row.runs}",
                row.exploration,
            )
            for row in beside_published(env, cells)
        ],
        left=2,
    )


def published_hard(env: str, model: str) -> float:
    return _LATER_HARD[env].get(model) or _PUBLISHED[env][model][-1][0]


def _published(env: str) -> Iterator[Standing]:
    for model, results in _PUBLISHED[env].items():
        for level, (score, solved) in zip(LEVELS, results, strict=True):
            yield Standing(f"{model} (published)", level, score, solved, 12, published=True)
    for model, score in _LATER_HARD[env].items():
        yield Standing(f"{model} (published later)", "hard", score, None, 12, published=True)


def _agent(settings: Mapping[str, Any], every: Sequence[Mapping[str, Any]]) -> str:
    """The model or kind of agent, with whatever else sets this cell apart."""
    alike = [other for other in every if other.get("agent") == settings.get("agent")]
    differing = apart(settings, alike) | {
        key: value for key, value in apart(settings, every).items() if key.startswith("env.")
    }
    own = {key: settings[key] for key in settings if key in differing and key not in _NAMING}
    return named(player_of(settings), own)


Curves = Sequence[Sequence[float]]
PROGRESS = {
    "procurement": "Best plan so far / optimum",
    "scheduling": "Score of the period's assignment",
    "pricing": "Profit / best profit",
}
"""What each benchmark's curve shows."""
_DASHES = ("-", "--", ":", "-.")


def plots(groups: Sequence[Group]) -> Iterator[Plot | None]:
    games = {g.summary.id: [e.verdict.game for e in g.entries if e.verdict.game] for g in groups}
    for env, cells in by_env({group.summary.id: group.summary for group in groups}).items():
        runs = [
            (standing, [game.curves["progress"] for game in games[name] if game.curves])
            for name, standing in measured(cells).items()
        ]
        if scored := [(standing, curves) for standing, curves in runs if curves]:
            yield _learning(env, scored)
            yield _scores(env, [s for s in beside_published(env, cells) if s.score is not None])


def _panels(figure: "Figure", standings: Sequence[Standing]) -> Mapping[str, "Axes"]:
    levels = sorted({s.level for s in standings}, key=lambda level: (*LEVELS, level).index(level))
    [row] = figure.subplots(1, len(levels), sharex=True, sharey=True, squeeze=False)
    for level, axes in zip(levels, row, strict=True):
        axes.set_title(level.title(), size=10)
    return dict(zip(levels, row, strict=True))


def _band(standing: Standing, curves: Curves) -> list[dict[str, Any]]:
    rows = []
    for period, values in enumerate(zip(*curves, strict=False)):
        mean, reach = fmean(values), half_width(values) if len(values) > 1 else 0
        where = {"agent": standing.agent, "level": standing.level, "period": period}
        band = {"mean": mean, "low": mean - reach, "high": min(mean + reach, 1)}
        rows.append(where | {"episodes": len(values)} | band)
    return rows


def _learning(env: str, runs: Sequence[tuple[Standing, Curves]]) -> Plot:
    bands = [(standing, _band(standing, curves)) for standing, curves in runs]
    rows = [row for _, band in bands for row in band]
    agents = list(dict.fromkeys(standing.agent for standing, _ in runs))

    def draw(figure: "Figure") -> None:
        panels = _panels(figure, [standing for standing, _ in runs])
        for standing, band in bands:
            lap, colour = divmod(agents.index(standing.agent), len(PALETTE))
            axes, dashes = panels[standing.level], _DASHES[lap % len(_DASHES)]
            banded_line(axes, band, PALETTE[colour], short(standing.agent), dashes)
        # One ruinous first period, or the band of a few runs, would flatten every line.
        lowest = min(row["mean"] for _, band in bands for row in band[len(band) > 1 :])
        floor = lowest - 0.2 if lowest < 0 else 0
        for axes in panels.values():
            axes.axhline(1, color=GREY, linewidth=0.8, linestyle=":", zorder=0)
            axes.set_ylim(floor, 1.04)
            axes.locator_params(axis="x", integer=True, nbins=4)
        figure.supxlabel("Period", size=10)
        figure.supylabel(PROGRESS[env], size=10)
        one_legend(figure)

    caption = "Means over the runs that finished, with 95% intervals. 1 is optimal."
    if env == "scheduling":
        caption += " A run that has found a stable assignment stays at 1."
    height = 3.2 + 0.2 * len(agents)
    return Plot(f"{env}_learning", f"{env.title()}: learning curves", caption, rows, draw, height)


def _scores(env: str, standings: Sequence[Standing]) -> Plot:
    ordered = sorted(standings, key=lambda standing: standing.published)
    agents = list(dict.fromkeys(standing.agent for standing in ordered))

    def draw(figure: "Figure") -> None:
        panels = _panels(figure, standings)
        for standing in standings:
            axes, score = panels[standing.level], standing.score or 0
            colour, place = GREY if standing.published else PALETTE[0], agents.index(standing.agent)
            axes.barh(place, score, 0.7, color=colour)
            axes.text(max(score, 0) + 2, place, f"{score:z.1f}", va="center", size=8)
        for axes in panels.values():
            axes.set_yticks(range(len(agents)), map(short, agents), size=8)
            axes.set_ylim(len(agents) - 0.5, -0.5)
            axes.set_xticks([0, 50, 100])
            axes.set_xlim(min(0, *(standing.score or 0 for standing in standings)), 130)
        figure.supxlabel("Score times 100", size=10)

    caption = f"This study's agents are blue. {CREDIT}"
    rows, height = [asdict(standing) for standing in standings], min(40, 1.2 + 0.36 * len(agents))
    return Plot(f"{env}_scores", f"{env.title()}: scores", caption, rows, draw, height)
