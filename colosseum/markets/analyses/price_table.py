"""A user's own table of prices: a row for each firm and period, or a column for each firm."""

import re
from collections import defaultdict
from pathlib import Path

from colosseum.errors import InputError
from colosseum.files.tables import Row, Table, fold, read_table
from colosseum.files.wording import shown
from colosseum.markets.analyses.regression import Panel, Regression, fit

_RUN = ("run", "run id", "episode", "session", "market", "seed")
_PERIOD = ("period", "round", "t", "step", "time", "week", "day")
_FIRM = ("firm", "firm id", "seller", "agent", "player", "bidder")
_PRICE = ("price", "bid", "p")
_UNIT = ("alpha", "unit")
_TREATMENT = ("treatment", "prefix", "cell")
_NAMES = (*_RUN, *_PERIOD, *_FIRM, *_PRICE, *_UNIT, *_TREATMENT)
_A_PRICE = re.compile(r"price|bid(?!der)|^p\d+$")
_NO_PRICE = re.compile(
    r"profit|quantit|cost|revenue|demand|note|remark|comment|date|^unnamed|^index$"
)
_MISSING = ("", "-", "na", "n/a", "#n/a", "nan", "null", "none")

Prices = dict[int, dict[str, float | None]]
"""By period and firm."""


def regress_table(path: Path, burn_in: int) -> Regression:
    known = set(map(fold, _NAMES))
    table = read_table(path, lambda name: fold(name) in known or bool(_A_PRICE.search(fold(name))))
    treatments, columns = _read(table, path)
    panels = {
        name: [_panel(prices) for prices in runs.values()] for name, runs in treatments.items()
    }
    rows = (row for runs in treatments.values() for run in runs.values() for row in run.values())
    firms = sorted({who for row in rows for who in row}, key=_natural)
    source = f", with prices from {shown(columns[0])}" if len(columns) == 1 else ""
    notes = [f"{len(firms)} firm(s), in the order {', '.join(map(shown, firms[:12]))}{source}."]
    every = [each for runs in panels.values() for each in runs]
    if gaps := sum(missing for _, missing in every):
        notes.append(f"{gaps} period(s) lack a price, so their pairs are left out.")
    fits = (fit(name, (p for p, _ in panels[name]), burn_in) for name in sorted(panels))
    return Regression(runs=len(every), burn_in=burn_in, fits=tuple(fits), notes=tuple(notes))


def _read(table: Table, path: Path) -> tuple[dict[str, dict[tuple[str, ...], Prices]], list[str]]:
    period, firm, unit, treatment = (
        next(iter(table.find(*names)), None) for names in (_PERIOD, _FIRM, _UNIT, _TREATMENT)
    )
    columns = _price_columns(table, long=firm is not None)
    if period is None or not (len(columns) == 1 if firm else len(columns) > 1):
        raise InputError(
            f"{path}: the columns are {', '.join(map(shown, table.headers[:12]))}; expected run, "
            "period, firm and price, or else run, period and a column of prices for each firm"
        )
    if not table.rows:
        raise InputError(f"{path}: there are no rows below the header; expected prices")
    treatments: dict[str, dict[tuple[str, ...], Prices]] = defaultdict(dict)
    homes: dict[tuple[tuple[str, ...], int], set[str]] = defaultdict(set)
    run_columns = table.find(*_RUN)
    for row in table.rows:
        when = table.number(row, period)
        if when is None or not when.is_integer():
            raise _wrong(row, period, "a whole number")
        scale = table.number(row, unit) if unit else 1.0
        if scale is None or scale <= 0:
            raise _wrong(row, unit or "", "a number above 0")
        run = tuple(_filled(row, column) for column in run_columns)
        name = _filled(row, treatment) if treatment else "all"
        homes[run, int(when)].add(name)
        prices = treatments[name].setdefault(run, {}).setdefault(int(when), {})
        for column in columns:
            who = _filled(row, firm) if firm else column
            if who in prices:
                raise InputError(
                    f"{row.place}: a second price for {shown(who)} in period {int(when)}; "
                    'give each run its own name in a column "run"'
                )
            absent = row.value(column).casefold() in _MISSING
            price = None if absent else table.number(row, column)
            prices[who] = None if price is None else price / scale
    if treatment and _splits_markets(treatments, homes):
        raise InputError(
            f"{path}: {shown(treatment)} differs between the firms of one run; give each run one "
            "value there, or remove the column"
        )
    return treatments, columns


def _splits_markets(
    treatments: dict[str, dict[tuple[str, ...], Prices]],
    homes: dict[tuple[tuple[str, ...], int], set[str]],
) -> bool:
    """Treatments may reuse the names of runs, but then each has all of its firms."""
    return any(
        len(names) > 1
        and len({frozenset(treatments[name][run][when]) for name in names}) == len(names)
        and all(len(treatments[name][run][when]) == 1 for name in names)
        for (run, when), names in homes.items()
    )


def _price_columns(table: Table, long: bool) -> list[str]:
    if long and (named := table.find(*_PRICE)):
        return [named[0]]
    taken = set(map(fold, (*_RUN, *_PERIOD, *_FIRM, *_UNIT, *_TREATMENT)))
    rest = [name for name in table.headers if fold(name) not in taken]
    priced = [name for name in rest if _A_PRICE.search(fold(name))]
    others = [] if long else [name for name in rest if not _NO_PRICE.search(fold(name))]
    return sorted(priced or others, key=_natural)


def _filled(row: Row, column: str) -> str:
    if not (value := row.value(column)):
        raise _wrong(row, column, "a name or number in every row")
    return value


def _wrong(row: Row, column: str, expected: str) -> InputError:
    value = shown(row.value(column)) if row.value(column) else "empty"
    return InputError(f"{row.place}: {shown(column)} is {value}; expected {expected}")


def _natural(name: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", fold(name))]


def _panel(prices: Prices) -> tuple[Panel, int]:
    """Its whole periods, counted from its first, and how many others it has."""
    named = {who for row in prices.values() for who, price in row.items() if price is not None}
    firms, first = sorted(named, key=lambda who: (_natural(who), who)), min(prices)
    rows = {
        t: [p for who in firms if (p := prices[t].get(who)) is not None] for t in sorted(prices)
    }
    panel = {t - first + 1: row for t, row in rows.items() if len(row) == len(firms)}
    return panel, max(prices) - first + 1 - len(panel)
