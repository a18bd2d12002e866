"""The litmus tests of several stored studies, as one comparison.

A user's table with one score for each model is matched to them by name, and correlated.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from scipy import stats

from colosseum.errors import InputError
from colosseum.files.names import fold, is_missing, is_summary, tidy
from colosseum.files.quoting import choices, listed, shown
from colosseum.files.tables import Row, read_table
from colosseum.files.tables import Table as FileTable
from colosseum.frozen import Frozen
from colosseum.games.game import Figures
from colosseum.games.litmus.comparison import Comparison, Scored, cautions, compare, comparisons
from colosseum.games.litmus.game import LITMUS, LitmusCell
from colosseum.games.summary import Settings
from colosseum.games.tables import Table
from colosseum.results.folder import Folder

_MODEL = ("model", "model name", "models", "name", "llm", "agent")
_PROVIDER = ("provider", "company", "organization", "organisation", "developer", "vendor")
_SCORE = ("score", "scores", "value")


@dataclass(frozen=True)
class OutsideScore:
    model: str
    score: float | None
    provider: str
    """Empty if the table gives none."""
    place: str


def read_scores(path: Path) -> list[OutsideScore]:
    table = read_table(path, (*_MODEL, *_PROVIDER, *_SCORE))
    if not (names := table.find(*_MODEL)):
        raise InputError(f'{path}: no column is named "model"; it has {listed(table.headers)}')
    others = [h for h in table.headers if h not in (*names, *table.find(*_PROVIDER))]
    columns = table.find(*_SCORE)[:1] or others
    if len(columns) != 1:
        raise InputError(
            f'{path}: no column is named "score"; give that name to the one to correlate with. '
            f"It has {listed(table.headers)}"
        )
    scores: dict[str, OutsideScore] = {}
    percents = any(row.value(columns[0]).endswith("%") for row in table.rows)
    for row in table.rows:
        if is_summary(model := tidy(row.only(names[0]))):
            continue
        score = _score(table, row, columns[0], percents)
        if not model:
            if score is None:
                continue
            raise InputError(f"{row.place}: {shown(names[0])} is empty; name the model")
        own = OutsideScore(model, score, tidy(row.value(*_PROVIDER)), row.place)
        if (first := scores.setdefault(_key(model), own)).score != score:
            raise InputError(
                f"{row.place}: {shown(model)} has another score in {first.place}; keep one row"
            )
    if not scores:
        raise InputError(f"{path}: there are no rows below the header; add one for each model")
    return list(scores.values())


def _score(table: FileTable, row: Row, column: str, percents: bool) -> float | None:
    if is_missing(text := row.only(column)):
        return None
    number = table.number(row, column, text.removesuffix("%").strip() or text)
    if percents and number is not None and abs(number) > 1 and not text.endswith("%"):
        raise row.wrong(column, "a percentage as in other rows; add the % sign")
    return number / 100 if number is not None and text.endswith("%") else number


def match(models: Iterable[str], scores: list[OutsideScore], path: Path) -> dict[str, OutsideScore]:
    """A row may leave out the provider's prefix, and may differ in case and punctuation."""
    matched: dict[str, OutsideScore] = {}
    missing = []
    for model in models:
        near = [row for row in scores if _key(row.model) == _key(model)] or [
            row for row in scores if _shortens(row.model, model) or _shortens(model, row.model)
        ]
        if len(near) > 1:
            raise InputError(
                f"{path}: {shown(model)} could be any of {listed(row.model for row in near)}; "
                "write its name in full"
            )
        if not near:
            missing.append(model)
        elif other := next((name for name, row in matched.items() if row is near[0]), None):
            raise InputError(
                f"{near[0].place}: {shown(near[0].model)} could be {shown(other)} or "
                f"{shown(model)}; give each a row with its name in full"
            )
        else:
            matched[model] = near[0]
    if missing:
        spare = [row.model for row in scores if row not in matched.values()]
        hint = f". If it is there by another name, {choices(missing[0], spare)}" if spare else ""
        raise InputError(
            f"{path}: no row is for {', '.join(map(shown, missing))}; add one, with an empty "
            f"score to leave the model out{hint}"
        )
    return matched


def _key(name: str) -> str:
    """Digits stay apart, since version 4.1 is not version 41."""
    marked = "".join(
        "#"
        if not c.isalnum() and name[i - 1 : i].isdigit() and name[i + 1 : i + 2].isdigit()
        else c
        for i, c in enumerate(name)
    )
    return fold(marked)


def _shortens(short: str, full: str) -> bool:
    parts = full.split("/")
    return any(_key(short) == _key("/".join(parts[start:])) for start in range(1, len(parts)))


EXACT_UP_TO = 8
"""Spearman's p is counted over all orders up to this many, where Student's t is far too small."""


class Pair(Frozen):
    name: str
    """A model or a provider."""
    litmus: float
    score: float


class Correlation(Frozen):
    """A correlation across models. Both p-values are two-sided."""

    n: int
    pairs: tuple[Pair, ...]
    left_out: tuple[str, ...]
    """Models that lack either score."""
    pearson: float | None = None
    pearson_p: float | None = None
    spearman: float | None = None
    spearman_p: float | None = None
    undefined: str | None = None
    """Why those are null."""


def correlate(
    comparison: Comparison, scores: Mapping[str, OutsideScore], by_provider: bool
) -> Correlation:
    groups: dict[str, list[Pair]] = defaultdict(list)
    left_out = []
    for each in comparison.models:
        row = scores.get(each.model)
        if row is None or row.score is None or each.litmus is None:
            left_out.append(each.model)
            continue
        name = _provider(each.model, row) if by_provider else each.model
        pair = Pair(name=name, litmus=each.litmus, score=row.score)
        groups[fold(name) if by_provider else name].append(pair)
    x = [fmean(pair.litmus for pair in own) for own in groups.values()]
    y = [fmean(pair.score for pair in own) for own in groups.values()]
    pairs = tuple(
        Pair(name=own[0].name, litmus=litmus, score=score)
        for own, litmus, score in zip(groups.values(), x, y, strict=True)
    )
    bare = Correlation(n=len(pairs), pairs=pairs, left_out=tuple(left_out))
    if len(pairs) < 3:
        why = f"it needs three {'providers' if by_provider else 'models'} or more"
        return bare.model_copy(update={"undefined": why})
    if any(math.isclose(min(values), max(values)) for values in (x, y)):
        return bare.model_copy(update={"undefined": "one of the two scores does not vary"})
    method = stats.PermutationMethod(math.factorial(len(x))) if len(x) <= EXACT_UP_TO else None
    pearson = stats.pearsonr(x, y)
    spearman = stats.pearsonr(stats.rankdata(x), stats.rankdata(y), method=method)
    return bare.model_copy(
        update={
            "pearson": float(pearson.statistic),
            "pearson_p": float(pearson.pvalue),
            "spearman": float(spearman.statistic),
            "spearman_p": float(spearman.pvalue),
        }
    )


def _provider(model: str, row: OutsideScore) -> str:
    """The model's maker, which is `anthropic` in `openrouter/anthropic/claude`."""
    prefixes = model.split("/")[:-1] or row.model.split("/")[:-1]
    if not row.provider and not prefixes:
        raise InputError(
            f'{row.place}: {shown(row.model)} has no provider; give it in a "provider" column'
        )
    return row.provider or prefixes[-1]


class StudyComparison(Frozen):
    tests: tuple[Comparison, ...]
    correlations: dict[str, Correlation]
    """By test. Empty without a table of scores."""
    cautions: tuple[str, ...]

    def tables(self) -> Iterator[Table]:
        yield from comparisons(self.tests)
        if self.correlations:
            why = (
                f" For {test} it is not defined: {found.undefined}."
                for test, found in self.correlations.items()
                if found.undefined
            )
            yield Table(
                "litmus_correlations",
                "Correlation with your scores",
                f"The p-values are two-sided.{''.join(why)}",
                ("test", "n", "Pearson", "Pearson p", "Spearman", "Spearman p"),
                [
                    (test, c.n, c.pearson, c.pearson_p, c.spearman, c.spearman_p)
                    for test, c in self.correlations.items()
                ],
            )


def compare_studies(
    studies: Sequence[Path], scores: Path | None, by_provider: bool
) -> StudyComparison:
    cells, notes = _cells(studies)
    tests = compare(cells)
    notes += [caution for cell in cells for caution in cautions(cell)]
    correlations = {}
    if scores:
        rows = read_scores(scores)
        models = (m.model for test in tests for m in test.models if m.litmus is not None)
        matched = match(dict.fromkeys(models), rows, scores)
        correlations = {test.test: correlate(test, matched, by_provider) for test in tests}
        notes += [
            f"{test}: {model} lacks a score, and is left out of the correlation."
            for test, found in correlations.items()
            for model in found.left_out
        ]
        if unused := [row.model for row in rows if row not in matched.values()]:
            notes.append(f"No study has a litmus score for {', '.join(unused)} of {scores.name}.")
    return StudyComparison(
        tests=tuple(tests), correlations=correlations, cautions=tuple(dict.fromkeys(notes))
    )


def _cells(studies: Sequence[Path]) -> tuple[list[Scored], list[str]]:
    """A cell that several studies hold is one cell, and a record that they share counts once."""
    settings: dict[str, Settings] = {}
    episodes: dict[str, dict[str, Figures]] = defaultdict(dict)
    notes = []
    for path in studies:
        folder = Folder(path)
        names = LitmusCell.ENVS.names()
        cells = [cell for cell in folder.manifest.cells if cell.settings.get("env") in names]
        if not cells:
            raise InputError(f"{path}: no cell is a litmus test; play env={', env='.join(names)}")
        whole = 0
        for cell in cells:
            settings[cell.id] = cell.settings
            for _, result in folder.results(cell.id, cell.seeds):
                if result.finding.game:
                    episodes[cell.id][result.record] = result.finding.game.figures
                    whole += not result.finding.faults
        if whole < (planned := sum(len(cell.seeds) for cell in cells)):
            notes.append(
                f"{path}: {planned - whole} of {planned} episodes are missing or were cut short."
            )
    if not episodes:
        raise InputError(f"{studies[0]}: no episode is stored yet; run the study first")
    return [_pooled(settings[cell], list(own.values())) for cell, own in episodes.items()], notes


def _pooled(settings: Settings, episodes: Sequence[Figures]) -> Scored:
    means = {}
    for key in episodes[0]:
        known = [value for figures in episodes if (value := figures.get(key)) is not None]
        means[key] = fmean(known) if known else None
    return Scored(settings, {**means, **LITMUS.pool(settings["env"], episodes)})
