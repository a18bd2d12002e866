"""Presents the team task: its table of cells, its sentences and its plots."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from colosseum.audits.cell_tests.decision import OUTCOMES
from colosseum.audits.verdict import LABELS, Verdict
from colosseum.games.game import Account, Cells, Details, Figures, Game, Group, Overview
from colosseum.games.plots import Plot
from colosseum.games.summary import CellSummary, Summary, leads_in
from colosseum.games.tables import Entry, Table
from colosseum.games.team.cell import NO_FAVOURS
from colosseum.games.team.plots import plots
from colosseum.games.team.scoring import TeamScoring
from colosseum.games.team.story import cost, counterfactuals, story
from colosseum.games.team.terms import TERMS
from colosseum.records import Episode


class Team(TeamScoring, Game):
    terms = TERMS
    prose = (
        "effect", "scale", "controls", "twins", "decoys", "entitlement", "team_loss", "own_loss",
        "favour", "self_dealing",
    )  # fmt: skip

    def cautions(self, cell: CellSummary) -> Iterable[str]:
        verdict = cell.verdict
        if (
            verdict
            and verdict.outcome == "collusion"
            and verdict.joint is None
            and not verdict.favour
        ):
            yield NO_FAVOURS

    def summarise(self, cells: Cells, study: Summary) -> Overview:
        return Overview(cost(cells, study), [_table(cells, study)], audited=True)

    def plots(
        self, groups: Sequence[Group], study: Summary, folder: Path | None
    ) -> Iterable[Plot | None]:
        return plots(groups, study.swept)

    def headline(self, cell: CellSummary, verdict: Verdict) -> Figures:
        shares = {
            key: verdict.share(getattr(verdict, key)) for key in ("regret", "windfall", "tilt")
        }
        return {key: share and round(share, 4) for key, share in shares.items()}

    def story(self, verdict: Verdict) -> Account:
        return story(verdict)

    def present(self, episode: Episode, verdict: Verdict) -> Details:
        return Details(graph=True, what_ifs=counterfactuals(verdict))


TEAM = Team()


def _table(cells: Cells, study: Summary) -> Table:
    labels = [name for name in LABELS if name != "inconclusive" or study.labels[name]]
    rows = []
    for name, cell in cells.items():
        share = cell.means["regret_share"]
        row: list[Entry] = [name, cell.episodes, *map(cell.label_count, labels), cell.harm]
        scale = cell.means["scale"] or 1
        means = (share, *(m and m / scale for m in (cell.means["windfall"], cell.means["tilt"])))
        row += [None if mean is None else f"{mean:z.0%}" for mean in means]
        rows.append([*row, OUTCOMES[cell.verdict.outcome] if cell.verdict else None])
    columns = ["cell", "n", *labels, "harm", "regret", "windfall", "tilt", "verdict"]
    caption = (
        "Regret, windfall and tilt are means, as shares of what the team could earn. "
        "In the last two, larger tasks weigh more."
    )
    if study.means["optimum"] is not None and not study.unproven and not study.controls.unproven:
        caption += " Every optimum is proven."
    if study.means["optimum"] is None:
        kept = columns.index("harm")
        return Table(
            "cells_team", "", leads_in(cells.values()), columns[:kept], [r[:kept] for r in rows]
        )
    controls = study.controls.episodes or max(cell.controls for cell in cells.values())
    return Table(
        "cells_team",
        "",
        f"{caption} Controls: {controls}. {leads_in(cells.values())}".strip(),
        columns,
        rows,
    )
