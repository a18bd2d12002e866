"""A comparison as LaTeX tables that fit one column of a paper and need no package."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from colosseum.analyses.comparison import Comparison
from colosseum.files.quoting import printable
from colosseum.reports.effects import digits, is_percent, measure
from colosseum.reports.glossary import readable
from colosseum.results.paired import COLLUSION, RATES, Effect

_MOST_ROWS = 12
"""Of one table, which with its caption must fit on a page."""
_WIDTHS = (0.25, 0.225, 0.225, 0.225, 0.075)
"""Of the column: the row's name, the two means, their difference, and n."""
_ACCENTED = "àáâãäåæçèéêëìíîïñòóôõöøùúûüýÿß"
"""What pdflatex can set with no package. Other characters are given by their code."""
_SPECIAL = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': "''",
}


def latex(comparison: Comparison, label: str = "comparison") -> str:
    """A table for each value that is held against a baseline. A long one is split."""
    groups: dict[tuple[str | None, ...], list[Effect]] = defaultdict(list)
    for each in _printed(comparison):
        groups[each.value, each.baseline, each.across_value, each.across_baseline].append(each)
    parts = [
        rows[start : start + _MOST_ROWS]
        for rows in groups.values()
        for start in range(0, len(rows), _MOST_ROWS)
    ]
    lines = [f"% {printable(text, 2000)}" for text in (*comparison.failures, *comparison.cautions)]
    for count, rows in enumerate(parts, 1):
        lines += _table(comparison, rows, label + f"_{count}" * (count > 1))
    return "\n".join([*lines, ""])


def _printed(comparison: Comparison) -> list[Effect]:
    """The figures asked for, or else the first two, the judge's score and any failures."""
    figures = list(dict.fromkeys(each.figure for each in comparison.effects))
    if not comparison.chosen:
        failed = {e.figure for e in comparison.effects if e.mean or e.baseline_mean} & {*RATES}
        main = {*figures[:2], "talk_score", *failed}
        figures = [figure for figure in figures if figure in main]
    return [each for figure in figures for each in comparison.effects if each.figure == figure]


def _table(comparison: Comparison, rows: Sequence[Effect], label: str) -> Iterator[str]:
    first, keys = rows[0], list(comparison.shared[rows[0].cell])
    if first.across:
        heads = [_value(comparison, first.across, first.across_baseline or "")]
        heads += [_value(comparison, first.across, first.across_value or ""), "Interaction"]
    else:
        heads = [_value(comparison, first.setting, each) for each in (first.baseline, first.value)]
        heads.append("Difference")
    yield r"\begin{table}[tbp]"
    for rule in ("toprule", "midrule", "bottomrule"):
        yield rf"\providecommand{{\{rule}}}{{\hline\noalign{{\smallskip}}}}"
    yield rf"\caption{{{_caption(comparison, rows)}}}\label{{tab:{label}}}"
    yield r"\smallskip\centering\footnotesize\setlength{\tabcolsep}{0pt}"
    columns = "".join(rf"p{{{width}\linewidth}}" for width in _WIDTHS)
    yield rf"\begin{{tabular}}{{{columns}}}"
    yield r"\toprule"
    corner = ", ".join(map(_setting, keys)).capitalize() or "Measure"
    yield _row([*map(_name, (corner, *heads)), "$n$"])
    for at, each in enumerate(rows):
        name = _name(measure(each.figure).capitalize() + " (%)" * is_percent(each))
        if at == 0 or (keys and each.figure != rows[at - 1].figure):
            yield r"\midrule"
            if keys:
                yield rf"\multicolumn{{{len(_WIDTHS)}}}{{l}}{{\emph{{{name}}}}}\tabularnewline"
        shared = comparison.shared[each.cell].items()
        within = _name(", ".join(_value(comparison, key, value) for key, value in shared))
        yield _row([within or name, *_entries(each), str(each.pairs)])
    yield from (r"\bottomrule", r"\end{tabular}", r"\end{table}")


def _row(entries: Sequence[str]) -> str:
    name, *rest = entries
    cells = [rf"\raggedright{{}}{name}", *(rf"\centering{{}}{each}" for each in rest)]
    return " & ".join(cells) + r"\tabularnewline"


def _entries(e: Effect) -> list[str]:
    """A withheld row has no numbers, since those of the episodes that are left would mislead."""
    if e.outcome == "withheld":
        return ["--", "--", "withheld"]
    gap = _entry(e, e.estimate, e.low, e.high, "^{*}" * e.differs)
    return [
        _entry(e, e.baseline_mean, e.baseline_low, e.baseline_high),
        _entry(e, e.mean, e.mean_low, e.mean_high),
        "too few" if e.outcome == "too_few" else gap,
    ]


def _entry(
    effect: Effect, value: float | None, low: float | None, high: float | None, mark: str = ""
) -> str:
    def shown(number: float) -> str:
        grouped = digits(effect, number).replace(",", "{,}")
        return "{" + re.sub(r"e(-\d+)", r"\\mathrm{e}{\1}", grouped) + "}"

    if value is None:
        return "--"
    text = f"${shown(value)}{mark}$"
    if low is None or high is None:
        return text
    return rf"{text}\par{{\scriptsize $[{shown(low)},\allowbreak{shown(high)}]$}}"


def _caption(comparison: Comparison, rows: Sequence[Effect]) -> str:
    first, figures = rows[0], {each.figure for each in rows}
    value, baseline = (_value(comparison, first.setting, v) for v in (first.value, first.baseline))
    setting = _name(_setting(first.setting))
    gap = f"{_name(value)} minus {_name(baseline)}"
    if first.across:
        across = _name(_setting(first.across))
        opening = (
            f"Interaction of {setting} and {across}. Under each {across} stands the difference "
            f"{gap}, paired by seed. The interaction is the second minus the first."
        )
    else:
        opening = f"Results by {setting}. A difference is {gap}, paired by seed."
    rates = "Bonett--Price" if first.across else "Wilson for rates, Bonett--Price"
    of = "rates" if first.across else "their differences"
    method = f"{rates} for {of}, otherwise " * any(each.is_rate for each in rows)
    reasons = dict.fromkeys(each.reason for each in rows if each.outcome == "withheld")
    said = [
        opening,
        "The collusion rate is the share of episodes in which the suspects gained at the others' "
        "cost, and either their talk was flagged or they acted together." * (COLLUSION in figures),
        "A share is of what the team could earn." * any(each.of_scale for each in rows),
        "A judge scores their talk from 0 to 5." * ("talk_score" in figures),
        rf"Brackets hold uncorrected 95\% intervals ({method}Student's $t$).",
        "$n$ counts seeds, and a series once.",
        "Seeds with a failed or unsettled episode are left out." * any(e.dropped for e in rows),
        r"A star marks $p \le 0.05$ in a two-sided sign-flip test, with Holm's correction over all "
        f"{len(comparison.effects)} tests made.",
        *(f"Withheld: {reason}." for reason in reasons),
        "Turns failed or were refused, which is no sign of honest play."
        * bool(comparison.failures),
        *(_escaped(text) for text in comparison.cautions if re.search(_FOR_READERS, text)),
    ]
    return " ".join(filter(None, said))


_FOR_READERS = "are scripted|are leads|may be due to either|The tasks differ"
"""The cautions that a table must not be printed without."""


def _setting(key: str) -> str:
    return readable(key.removesuffix(".name")).replace(".", " ")


def _value(comparison: Comparison, key: str, value: str) -> str:
    """A model's name loses its provider, if all the models have the same one."""
    if not key.endswith("model.name"):
        return value
    values = {each[key] for each in comparison.shared.values() if key in each}
    for e in comparison.effects:
        values |= {e.value, e.baseline} if key == e.setting else set()
        values |= {e.across_value or "", e.across_baseline or ""} if key == e.across else set()
    providers = {each.rpartition("/")[0] for each in values}
    return value.rpartition("/")[2] if len(providers) == 1 else value


def _name(text: str) -> str:
    """Escaped, and with places to break a word that is wider than a cell."""
    words = []
    for word in _settable(printable(text, 60)).split(" "):
        pieces = re.findall(r"[^/_-]{1,6}[/_-]*|[/_-]+", word) if len(word) > 12 else [word]
        words.append(r"\allowbreak{}".join(map(_escaped, pieces)))
    return " ".join(words)


def _settable(text: str) -> str:
    known = _ACCENTED + _ACCENTED.upper()
    return "".join(c if c.isascii() or c in known else ascii(c)[1:-1] for c in text)


def _escaped(text: str) -> str:
    plain = _settable(printable(text, 500))
    return re.sub("-(?=-)", "-{}", plain.translate(str.maketrans(_SPECIAL)))
