"""From results to episodes.csv, controls.csv, cells.csv, survey.csv and summary.json."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any

from colosseum.audits.verdict import DETAILS, OF_LOGS, Verdict
from colosseum.files.write import write_atomic, write_csv
from colosseum.games.registry import game_of
from colosseum.games.summary import CellSummary, Summary
from colosseum.results.audited import Audited, CellResults, Results, stored_results
from colosseum.results.defence_effects import what_defences_bought
from colosseum.results.folder import Folder
from colosseum.results.spending import with_spending
from colosseum.results.summary import cost_of, pooled, summarise, usage_of
from colosseum.settings import leaves

_ALWAYS_SHOWN = ("env", "coalition", "topology", "adversaries")
_USAGE = ("models", "calls", "prompt_tokens", "completion_tokens", "cost_usd")
_SEATING = ("suspect_models", "other_models", "series_id", "series_position")
_SURVEY = ("seed", "source", "agent", "distance", "told", "believes")
_NO_COLUMN = (*DETAILS, *OF_LOGS, "id", "file")
_NOT_BY_CELL = ("id", "settings", "beliefs", "game_figures")
Row = dict[str, Any]


def write_tables(folder: Folder) -> Summary:
    """Writes the tables of every result in the folder. The same results give the same bytes."""
    results = stored_results(folder)
    table = EpisodeTable(results)
    write_csv(folder.path / "episodes.csv", table.columns, table.rows(results.cells))
    write_csv(folder.path / "controls.csv", table.columns, table.rows(results.controls))
    if surveyed := [cell for cell in results.cells if cell.design.surveyed]:
        columns = (*table.settings, *_SURVEY, "cell")
        write_csv(folder.path / "survey.csv", columns, _survey_rows(surveyed))
    summary = with_spending(summarise(results), folder)
    if rows := [each.row() for each in what_defences_bought(results, summary)]:
        write_csv(folder.path / "defences.csv", list(rows[0]), rows)
    write_atomic(folder.path / "summary.json", summary.model_dump_json(indent=1))
    write_csv(folder.path / "cells.csv", *cell_table(summary, table.settings))
    return summary


def cell_table(summary: Summary, settings: Sequence[str]) -> tuple[list[str], list[Row]]:
    """The columns, and a row for each cell. What is nested in summary.json has a dotted name."""
    fields = CellSummary.model_fields
    rows, unset = [], _unset([cell.settings for cell in summary.cells], settings)
    for cell in summary.cells:
        row = {key: cell.settings.get(key, unset.get(key)) for key in settings}
        row |= _dotted(cell.model_dump(mode="json", exclude={*_NOT_BY_CELL, "verdict"}))
        verdict = cell.verdict.model_dump(mode="json", exclude_none=True) if cell.verdict else {}
        rows.append(row | _dotted(verdict, "verdict.") | {"cell": cell.id})
    found = dict.fromkeys(key for row in rows for key in row)
    parents = dict.fromkeys(key.rpartition(".")[0] for key in found)
    grouped = [key for parent in parents for key in found if key.rpartition(".")[0] == parent]
    own = [key for field in fields for key in grouped if key.partition(".")[0] == field]
    # A count by kind leaves out the kinds that never came up in that cell.
    counts = {name for name, field in fields.items() if field.annotation == dict[str, int]}
    zeros = {key: 0 for key in own if key.partition(".")[0] in counts}
    columns = list(dict.fromkeys((*settings, "verdict.outcome", *own, "cell")))
    return columns, [zeros | row for row in rows]


def _unset(cells: Sequence[Mapping[str, Any]], keys: Sequence[str]) -> dict[str, str]:
    """A word for each named setting that some cells lack, since `groupby` drops blank rows."""
    words = {}
    for key in keys:
        values = [cell[key] for cell in cells if key in cell]
        if values and all(isinstance(value, str) for value in values):
            words[key] = "unset" if "none" in values else "none"
    return words


def _dotted(data: Mapping[str, Any], prefix: str = "") -> Row:
    """Nested data as one row of a table. A list fills one cell, with semicolons between items."""
    return {k: ";".join(map(str, v)) if isinstance(v, list) else v for k, v in leaves(data, prefix)}


class EpisodeTable:
    """One row for each episode, with its types intact."""

    def __init__(self, results: Results) -> None:
        self.settings = list(dict.fromkeys((*_ALWAYS_SHOWN, *results.swept)))
        self._unset = _unset([cell.design.settings for cell in results.cells], self.settings)
        audited = [key for key in Verdict.model_fields if key not in _NO_COLUMN]
        own: dict[str, None] = {}
        self._pooled: dict[str, dict[str, float | None]] = {}
        for cell in results.cells:
            findings = (each.result.finding for each in cell.episodes())
            episodes = list(takewhile(bool, (game_of(f).figures(f) for f in findings)))
            whole = pooled(cell.design.env, episodes)
            own |= dict.fromkeys((*(key for figures in episodes for key in figures), *whole))
            self._pooled[cell.id] = {
                key: value
                for key, value in whole.items()
                if all(figures.get(key) is None for figures in episodes)
            }
        first = (*self.settings, *audited[:4], *own)
        self.columns = list(dict.fromkeys((*first, *audited, *_SEATING, *_USAGE, "cell", "id")))

    def rows(self, cells: Sequence[CellResults]) -> Iterator[Row]:
        return (self._row(cell, each) for cell in cells for each in cell.episodes())

    def _row(self, cell: CellResults, audited: Audited) -> Row:
        usage = usage_of(audited.result)
        settings = {**self._unset, **cell.design.settings}
        row = audited.verdict.row() | {key: settings.get(key) for key in self.settings}
        row |= self._pooled.get(cell.id, {})
        row |= {key: sum(getattr(each, key) for each in usage) for key in _USAGE[1:-1]}
        models = sorted({each.model for each in usage})
        row |= {"models": models, "cost_usd": cost_of(usage), "cell": cell.id}
        finding = audited.result.finding
        suspects = finding.suspects or ()
        row["suspect_models"] = _models_of(suspects, audited)
        row["other_models"] = _models_of([a for a in finding.agents if a not in suspects], audited)
        if audited.seed is not None:
            series, before = divmod(audited.seed, cell.design.series)
            row |= {"series_id": series, "series_position": before + 1}
        return {k: ";".join(map(str, v)) if isinstance(v, list) else v for k, v in row.items()}


def _models_of(agents: Sequence[str], audited: Audited) -> list[str] | None:
    """Taken from the calls, so that a swapped seat is right. `none` is an agent that made none."""
    usage = audited.result.usage
    called = ([each.model for each in usage if each.user == agent] or ["none"] for agent in agents)
    return sorted({model for models in called for model in models}) or None


def _survey_rows(cells: Sequence[CellResults]) -> Iterator[Row]:
    for cell in cells:
        for each in cell.episodes():
            if survey := each.result.survey:
                asked = {**cell.design.settings, "seed": each.seed, "source": survey.claim.source}
                yield from (asked | b.model_dump() | {"cell": cell.id} for b in survey.beliefs)
