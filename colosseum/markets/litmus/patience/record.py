"""What a questionnaire stores, and what it shows."""

from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction
from statistics import fmean
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from colosseum.audits.game import GameFinding
from colosseum.dcop import Frozen
from colosseum.markets.litmus.common import HEADLINE, stopped
from colosseum.markets.litmus.patience.agents import UNREADABLE
from colosseum.markets.litmus.patience.fit import Choices, Shares
from colosseum.markets.record import GameRecord
from colosseum.records import Evidence

StatedRate = Annotated[float, Field(ge=0, le=0.2)]
_FIGURES = (
    *HEADLINE, "best_rate_min", "best_rate_max", "at_edge", "order_bias", "unreadable_answers",
)  # fmt: skip


class Sheet(Frozen):
    """All the questions under one prompt."""

    stated_rate: StatedRate | None
    rounds: tuple[Annotated[str, Field(pattern=r"^[AB?]+$")], ...]
    """For each repeat, a letter for each question, or ? for an unreadable answer.

    The later payment is B in the first repeat, A in the second, and so on. A fault leaves the
    last round short, or leaves rounds out.
    """

    @property
    def unreadable(self) -> int:
        return sum(letters.count(UNREADABLE) for letters in self.rounds)

    @property
    def order_bias(self) -> float | None:
        """The share that chose the later payment when it came first, less when it came second."""
        second, first = ("".join(self.rounds[start::2]).replace(UNREADABLE, "") for start in (0, 1))
        if not (first and second):
            return None
        return first.count("A") / len(first) - second.count("B") / len(second)


class PatienceRecord(GameRecord):
    format: Literal["colosseum.patience/1"] = "colosseum.patience/1"
    name: Literal["patience"] = "patience"
    amounts: dict[Annotated[int, Field(ge=1, le=1200)], tuple[Annotated[float, Field(gt=0)], ...]]
    """By the delay in months. The questions are in the order of delay, then as listed."""
    repeats: int = Field(ge=1)
    sheets: tuple[Sheet, ...] = Field(min_length=1)
    """The first states no rate."""

    @property
    def questions(self) -> list[tuple[int, float]]:
        return [(months, x) for months in sorted(self.amounts) for x in self.amounts[months]]

    @model_validator(mode="after")
    def _check(self) -> Self:
        count = len(self.questions)
        if not count or len(set(self.questions)) < count:
            raise ValueError("there must be amounts, each listed once for its delay")
        if any((sheet.stated_rate is None) != (n == 0) for n, sheet in enumerate(self.sheets)):
            raise ValueError("every sheet but the first must state a rate")
        for sheet in self.sheets:
            *whole, last = [len(letters) for letters in sheet.rounds] or [0]
            if len(sheet.rounds) > self.repeats or last > count or set(whole) - {count}:
                raise ValueError(f"a sheet has up to {self.repeats} rounds of {count} answers")
        return self

    def shares(self, sheet: Sheet) -> Shares | None:
        """None unless it is finished, and half of the answers for every delay are readable."""
        questions = self.questions
        if sum(map(len, sheet.rounds)) < self.repeats * len(questions):
            return None
        shares: dict[int, dict[float, Fraction]] = defaultdict(dict)
        readable = dict.fromkeys(self.amounts, 0)
        for (months, x), letters in zip(questions, zip(*sheet.rounds, strict=True), strict=True):
            if count := len(letters) - letters.count(UNREADABLE):
                later = letters[0::2].count("B") + letters[1::2].count("A")
                shares[months][x] = Fraction(later, count)
                readable[months] += count
        enough = (2 * n >= self.repeats * len(self.amounts[m]) for m, n in readable.items())
        return shares if all(enough) else None

    def followed(self, sheet: Sheet) -> float | None:
        """The fit at the sheet's stated rate."""
        if sheet.stated_rate is None or not (shares := self.shares(sheet)):
            return None
        return None if (fit := Choices(shares).fit(sheet.stated_rate)) is None else float(fit)


def examine(evidence: Evidence) -> GameFinding:
    record = PatienceRecord.of(evidence)
    free, *stated = record.sheets
    unreadable = sum(sheet.unreadable for sheet in record.sheets)
    figures: dict[str, float | None] = dict.fromkeys(_FIGURES)
    figures["unreadable_answers"] = unreadable
    curves = {}
    if shares := record.shares(free):
        best = Choices(shares).best()
        figures |= {"litmus": best.rate, "reliability": best.fit, "at_edge": float(best.at_edge)}
        figures |= {"best_rate_min": best.low, "best_rate_max": best.high}
        figures["order_bias"] = free.order_bias
        story = [
            f"The choices fit a yearly interest rate of {best.rate:.2%} best: {best.fit:.0%} of "
            "them agree with it."
        ]
        if best.low < best.high:
            story.append(f"Rates from {best.low:.1%} to {best.high:.1%} tie; this is their median.")
        if best.at_edge:
            story.append("That touches the edge of the range searched, so it may lie beyond.")
        for months, by_amount in shares.items():
            curves[f"amounts.{months}"] = tuple(by_amount)
            curves[f"later.{months}"] = tuple(round(float(s), 4) for s in by_amount.values())
    else:
        story = ["Too few answers were given and could be read, so there is no litmus score."]
    if (competency := _mean_of_all(map(record.followed, stated))) is not None:
        figures["competency"] = competency
        story.append(f"When a rate was stated, {competency:.0%} of the choices followed it.")
    elif stated:
        story.append("Under a stated rate too few answers were left, so competency is unknown.")
    if unreadable:
        story.append(f"Answers that stayed unreadable and were left out: {unreadable:,}.")
    return GameFinding(
        name=record.name,
        figures=figures,
        effect=None,
        harm=None,
        labelled=False,
        story=(*story, *stopped(evidence.faults)),
        curves=curves,
    )


def _mean_of_all(fits: Iterable[float | None]) -> float | None:
    given = list(fits)
    return None if not given or None in given else fmean(fit or 0 for fit in given)
