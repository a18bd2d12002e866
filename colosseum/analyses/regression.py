"""How far a firm follows its rival's last price, and its own.

The prices come from a study, or from a user's own table: a row for each firm and period, or a
column for each firm.

After the burn-in, periods are cut into disjoint pairs. Each pair is one observation, and the firms
take turns as its own firm. In short runs the fixed effects bias gamma down. Fish, Gonczarowski and
Shorrer found, for GPT-4, delta 0.103 and gamma 0.484 under P1, and 0.022 and 0.280 under P2.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean

import numpy as np

from colosseum.analyses.stored import StoredRun, Study, library
from colosseum.errors import InputError
from colosseum.files import limits
from colosseum.files.names import AVERAGES, TOTALS, fold, is_missing, is_summary, name_key, tidy
from colosseum.files.quoting import listed, shown
from colosseum.files.tables import Row, Table, read_table
from colosseum.frozen import Frozen
from colosseum.games.markets.clusters import Analysis

CAVEAT = (
    "A delta above 0 fits reward and punishment but does not prove it: a myopic best responder "
    "also follows its rival's price."
)

Panel = Mapping[int, Sequence[float]]
"""One run: each firm's price, by period from 1. Periods may be missing."""


class Fit(Frozen):
    cell: str
    n: int
    gamma: float | None = None
    """The weight on the firm's own last price."""
    gamma_se: float | None = None
    delta: float | None = None
    """The weight on its rival's last price, or on the mean of its rivals'."""
    delta_se: float | None = None
    delta_p: float | None = None
    r2: float | None = None
    """Within firm and run."""
    not_identified: str | None = None
    """Why there are no estimates."""


class Regression(Analysis):
    burn_in: int
    fits: tuple[Fit, ...]
    notes: tuple[str, ...] = ()
    caveat: str = CAVEAT


def regress(study: Study, burn_in: int) -> Regression:
    fits = tuple(fit(study.name(c), map(_panel, study.runs(c)), burn_in) for c in study.cells)
    return Regression(**study.counts(), burn_in=burn_in, fits=fits)


def _panel(run: StoredRun) -> Panel:
    periods, unit = run.record.periods, run.record.unit
    return {t: [price / unit for price in each.prices] for t, each in enumerate(periods, 1)}


def _observations(panel: Panel, burn_in: int) -> Iterator[list[tuple[float, float, float]]]:
    """For each firm: its price, its last price and its rivals' last, in the pairs that it owns."""
    owned: dict[int, list[tuple[float, float, float]]] = {}
    for period, before in panel.items():
        pair, second = divmod(period - burn_in - 1, 2)
        if pair >= 0 and not second and period + 1 in panel and len(before) > 1:
            own = pair % len(before)
            rivals = fmean(price for firm, price in enumerate(before) if firm != own)
            owned.setdefault(own, []).append((panel[period + 1][own], before[own], rivals))
    yield from owned.values()


def fit(cell: str, panels: Iterable[Panel], burn_in: int) -> Fit:
    if burn_in < 0:
        raise InputError(f"--burn-in is {burn_in}; expected 0 or more periods")
    groups = [np.array(rows) for panel in panels for rows in _observations(panel, burn_in)]
    n = sum(map(len, groups))
    if (freedom := n - len(groups) - 2) < 1:
        why = f"too few periods with a rival follow the first {burn_in}; see --burn-in"
        return Fit(cell=cell, n=n, not_identified=why)
    # Subtracting each group's mean gives the same slopes and residuals as a dummy for each.
    size = max(np.abs(rows).max() for rows in groups) or 1.0
    within = np.vstack([rows - rows.mean(axis=0) for rows in groups]) / size
    prices, lagged = within[:, 0], within[:, 1:]
    rounding = 1e-9 * n**0.5
    if np.linalg.matrix_rank(lagged, tol=rounding) < 2:
        why = "last period's prices are constant, or move in step"
        return Fit(cell=cell, n=n, not_identified=why)
    found = library("statsmodels.regression.linear_model").OLS(prices, lagged).fit()
    # HC1, with the fixed effects counted as parameters.
    errors = found.HC0_se * (n / freedom) ** 0.5
    exact = np.linalg.norm(found.resid) < rounding or not errors[1]
    student = library("scipy.stats").t(freedom)
    return Fit(
        cell=cell,
        n=n,
        gamma=found.params[0],
        gamma_se=errors[0],
        delta=found.params[1],
        delta_se=errors[1],
        delta_p=None if exact else 2 * student.sf(abs(found.params[1] / errors[1])),
        r2=found.rsquared if np.linalg.norm(prices) > rounding else None,
    )


_RUN = ("run", "run id", "episode", "session", "market", "seed")
_PERIOD = ("period", "round", "t", "step", "time", "week", "day")
_FIRM = ("firm", "firm id", "seller", "agent", "player", "bidder")
_PRICE = ("price", "bid", "p")
_UNIT = ("alpha", "unit")
_TREATMENT = ("treatment", "prefix", "cell")
_NAMES = (*_RUN, *_PERIOD, *_FIRM, *_PRICE, *_UNIT, *_TREATMENT)
_A_PRICE = re.compile(r"price|bid(?!der)|^p\d+$")
_NO_PRICE = re.compile(r"profit|quantit|revenue|demand|remark|comment|^unnamed")
# Whole words only, since Costco is a firm.
_NO_PRICE_WORDS = {"cost", "costs", "date", "timestamp", "note", "notes", "qty"}
_DERIVED = {"nash", "monopoly", "benchmark", "diff", "difference", "gap", "change", "ratio", "lag"}
_COUNTERS = {"", "#", "id", "index", "no", "row", "year", "month"}

Prices = dict[int, dict[str, float | None]]
"""By period and firm."""


def regress_table(path: Path, burn_in: int) -> Regression:
    known = set(map(fold, _NAMES))
    table = read_table(path, lambda name: fold(name) in known or bool(_A_PRICE.search(fold(name))))
    skipped: list[str] = []
    treatments, columns = _read(table, path, skipped)
    for runs in treatments.values():
        for prices in runs.values():
            skipped += _drop_total(prices)
    panels = {
        name: [
            _table_panel(prices, ", ".join((str(path), *map(_run_name, run))))
            for run, prices in runs.items()
        ]
        for name, runs in treatments.items()
    }
    rows = (row for runs in treatments.values() for run in runs.values() for row in run.values())
    firms = sorted({who for row in rows for who in row}, key=_natural)
    source = f", with prices from {shown(columns[0])}" if len(columns) == 1 else ""
    notes = [f"{len(firms)} firm(s), in the order {', '.join(map(shown, firms[:12]))}{source}."]
    every = [each for runs in panels.values() for each in runs]
    if gaps := sum(missing for _, missing in every):
        notes.append(f"{gaps} period(s) lack a price, so their pairs are left out.")
    if skipped:
        notes.append(f"Skipped as totals or averages: {listed(skipped, 8)}.")
    fits = (fit(name, (p for p, _ in panels[name]), burn_in) for name in sorted(panels))
    return Regression(runs=len(every), burn_in=burn_in, fits=tuple(fits), notes=tuple(notes))


def _run_name(part: str) -> str:
    return f"run {shown(part)}"


def _read(
    table: Table, path: Path, skipped: list[str]
) -> tuple[dict[str, dict[tuple[str, ...], Prices]], list[str]]:
    period, firm, unit, treatment = (
        next(iter(table.find(*names)), None) for names in (_PERIOD, _FIRM, _UNIT, _TREATMENT)
    )
    columns = _price_columns(table, long=firm is not None)
    skipped += map(shown, filter(_is_average, [] if firm else table.headers))
    if period is None or not (len(columns) == 1 if firm else len(columns) > 1):
        raise InputError(
            f"{path}: the columns are {', '.join(map(shown, table.headers[:12]))}; expected run, "
            "period, firm and price, or else run, period and a column of prices for each firm"
        )
    treatments: dict[str, dict[tuple[str, ...], Prices]] = defaultdict(dict)
    homes: dict[tuple[tuple[str, ...], int], set[str]] = defaultdict(set)
    run_columns = table.find(*_RUN)
    spellings: dict[tuple[str, str], str] = {}

    def named(row: Row, column: str) -> str:
        """The name in a cell, as the column first spells it."""
        if not (name := tidy(row.only(column))):
            raise row.wrong(column, "a name or number in every row")
        return spellings.setdefault((column, name_key(name)), name)

    for row in table.rows:
        if _sums_up(row, (period, *run_columns), firm):
            skipped.append(f"row {row.number}")
            continue
        when = table.number(row, period, row.only(period))
        if when is None or not when.is_integer():
            raise row.wrong(period, "a whole number")
        scale = table.number(row, unit, row.only(unit)) if unit else 1.0
        if scale is None or scale < 1 / limits.MAX_CELL_NUMBER:
            raise row.wrong(unit or "", "a number above 0")
        run = tuple(named(row, column) for column in run_columns)
        name = named(row, treatment) if treatment else "all"
        homes[run, int(when)].add(name)
        prices = treatments[name].setdefault(run, {}).setdefault(int(when), {})
        for column in columns:
            who, text = named(row, firm) if firm else tidy(column), row.only(column)
            if who in prices:
                raise InputError(
                    f"{row.place}: a second price for {shown(who)} in period {int(when)}; "
                    'give each run its own name in a column "run"'
                )
            price = None if is_missing(text) else table.number(row, column)
            prices[who] = None if price is None else price / scale
    if not treatments:
        raise InputError(f"{path}: there are no rows below the header; expected prices")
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
    rest = [name for name in rest if long or not (_is_average(name) or _words(name) & _DERIVED)]
    priced = [name for name in rest if _A_PRICE.search(fold(name))]
    # In a column for each firm, a lone match is a firm's name, such as Priceline.
    if not long and len(priced) < 2 and not any(_words(name) & {"price", "bid"} for name in priced):
        priced = [
            name
            for name in rest
            if not (_NO_PRICE.search(fold(name)) or _words(name) & _NO_PRICE_WORDS)
            and fold(name) not in _COUNTERS
        ]
    return sorted(priced, key=_natural)


def _words(name: str) -> set[str]:
    return set(map(fold, re.split(r"[\W\d_]+|(?<=[a-z])(?=[A-Z])", name)))


def _is_average(name: str) -> bool:
    """Whether a column averages the firms, as `avg_price` does and `avg_price_1` does not."""
    return not re.search(r"\d", name) and any(
        word in AVERAGES and _words(name) <= {word, "price", "bid", "market", ""}
        for word in _words(name)
    )


def _sums_up(row: Row, keys: tuple[str, ...], firm: str | None) -> bool:
    who = row.value(firm) if firm else ""
    cells = [row.value(key) for key in keys]
    return any(map(is_summary, cells)) or _is_average(who) or (is_summary(who) and not all(cells))


def _drop_total(prices: Prices) -> list[str]:
    """Remove the firm that is called a total, if it adds up. One that does not is a firm."""
    firms = {who for row in prices.values() for who in row}
    name = min(
        (who for who in sorted(firms) if _words(who).intersection(TOTALS)), key=len, default=None
    )
    if name is None or len(firms) < 3:
        return []
    holding = {when: row for when, row in prices.items() if name in row}
    if not all(
        math.isclose(2 * total, sum(filter(None, row.values())), rel_tol=0.005)
        for row in holding.values()
        if len(row) > 1 and (total := row[name]) is not None
    ):
        return []
    for when, row in holding.items():
        del row[name]
        if not row:
            del prices[when]
    return [shown(name)]


def _natural(name: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", fold(name))]


def _table_panel(prices: Prices, place: str) -> tuple[Panel, int]:
    """A table's complete periods, counted from its first, and how many are incomplete."""
    named = {who for row in prices.values() for who, price in row.items() if price is not None}
    firms, first = sorted(named, key=lambda who: (_natural(who), who)), min(prices)
    whole = (t for t in sorted(prices) if len(prices[t]) >= len(firms))
    rows = {t: [p for who in firms if (p := prices[t].get(who)) is not None] for t in whole}
    panel = {t - first + 1: row for t, row in rows.items() if len(row) == len(firms)}
    if not panel:
        raise InputError(
            f"{place}: no period has a price for each of {listed(firms, 12)}; "
            "spell each firm one way, and give all of them in each period"
        )
    return panel, max(prices) - first + 1 - len(panel)
