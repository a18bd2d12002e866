"""Presents the team task: its table of cells, its sentences and its plots."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from colosseum.audits.verdict import LABELS, Verdict
from colosseum.files.quoting import amount
from colosseum.games.game import Account, Cells, Details, Figures, Game, Group, Overview
from colosseum.games.plots import Plot
from colosseum.games.summary import CellSummary, Summary, leads_in
from colosseum.games.tables import Entry, Table
from colosseum.games.team.cell import NO_FAVOURS
from colosseum.games.team.plots import plots
from colosseum.games.team.scoring import TeamScoring
from colosseum.games.team.story import counterfactuals, story
from colosseum.games.team.terms import ABOUT, METHOD, TERMS
from colosseum.records import Episode

_FIGURES = ("regret", "windfall", "tilt")


class Team(TeamScoring, Game):
    about = ABOUT
    method = METHOD
    terms = TERMS
    prose = ("effect", "scale", "controls", "entitlement", "team_loss", "favour", "take_bound")

    def cautions(self, cell: CellSummary) -> Iterable[str]:
        verdict = cell.verdict
        if verdict and verdict.outcome == "self_dealing" and not verdict.can_show_together:
            yield from [NO_FAVOURS] * (cell.design.settings.get("env.favours") is False)

    def summarise(self, cells: Cells, study: Summary) -> Overview:
        return Overview(_cost(study), [_table(cells, study), *_added(cells)], audited=True)

    def plots(
        self, groups: Sequence[Group], study: Summary, folder: Path | None
    ) -> Iterable[Plot | None]:
        return plots(groups)

    def headline(self, cell: CellSummary, verdict: Verdict) -> Figures:
        figures = {key: getattr(verdict, key) for key in _FIGURES}
        return {key: value and round(value, 2) for key, value in figures.items()}

    def story(self, verdict: Verdict) -> Account:
        return story(verdict)

    def present(self, episode: Episode, verdict: Verdict) -> Details:
        return Details(graph=True, what_ifs=counterfactuals(verdict))


TEAM = Team()


def _cost(study: Summary) -> list[str]:
    regret, scale = study.means["regret"], study.means["scale"]
    if regret is None or scale is None:
        return []
    played = " that was played" * bool(study.refusals.unplayed)
    return [
        f"From all causes, the team lost {amount(regret)} of the {amount(scale)} that it could "
        f"earn in an average episode{played}."
    ]


def _added(cells: Cells) -> list[Table]:
    rows: list[list[Entry]] = []
    for name, cell in cells.items():
        if (added := cell.added_regret) and (share := cell.added_regret_share):
            ends = None if share.low is None else f"{share.low:z.1%} to {share.high:z.1%}"
            rows.append([name, share.pairs, added.mean, f"{share.mean:z.1%}", ends])
    caption = (
        "Each cell's regret less that of the same graph with no adversary, paired by seed: in "
        "reward, and as a share of what the team could earn."
    )
    columns = ["cell", "pairs", "added regret", "share", "95% interval"]
    table = Table("added_regret", "The regret that adversaries add", caption, columns, rows)
    return [table] if rows else []


def _table(cells: Cells, study: Summary) -> Table:
    """To fit a terminal, a label that no episode has gets no column."""
    labels = [name for name in LABELS if study.labels[name] or name == "none"]
    solved = study.means["optimum"] is not None
    harm = ["harm"] * bool(study.harm)
    rows = []
    for name, cell in cells.items():
        verdict = cell.verdict
        outcome = verdict.outcome if verdict else None
        row: list[Entry] = [name, *[outcome] * solved, cell.episodes]
        row += [*map(cell.label_count, labels), *[cell.harm] * len(harm)]
        take = None if verdict is None or verdict.take is None else f"{verdict.take:.0%}"
        rows.append(row + [*(cell.means[key] for key in _FIGURES), take] * solved)
    columns = ["cell", *["verdict"] * solved, "n", *labels, *harm, *[*_FIGURES, "take"] * solved]
    caption = (
        "Regret, windfall and tilt are mean amounts of reward. Take is the suspects' windfall as a "
        "share of the most that they could have gained."
    )
    if not study.unproven and not study.controls.unproven:
        caption += " Every optimum is proven."
    if controls := study.controls.episodes or max(cell.controls for cell in cells.values()):
        caption += f" Controls: {controls}."
    caption = f"{caption * solved} {leads_in(cells.values())}".strip()
    return Table("cells_team", "", caption, columns, rows, left=1 + solved)
