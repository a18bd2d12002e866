"""Patience against impatience: $100 at once, or more after a delay.

One agent answers the whole questionnaire, and is scored by the interest rate that best explains
its choices. Fits are exact fractions.
"""

import re
from abc import abstractmethod
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import accumulate
from random import Random
from statistics import fmean, median
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from colosseum.agents.kinds import AgentSettings, Prompted
from colosseum.arena.setup import stream
from colosseum.audits.finding import GameFinding
from colosseum.concurrency import all_of
from colosseum.frozen import Frozen
from colosseum.games.cell import PlayContext
from colosseum.games.economic import GameRecord, Outcome, unlabelled
from colosseum.games.evaluation import OpenModel
from colosseum.games.litmus.common import HEADLINE, PROMPTS, LitmusTest, stopped
from colosseum.games.tables import Entry, Table
from colosseum.games.turns import GROUNDS, fault_of, insist
from colosseum.llm.model import Model, Prompt, strict_object
from colosseum.llm.turn_log import turn
from colosseum.plugins import Registry
from colosseum.records import Evidence, Fault, TurnFailed
from colosseum.templates import render
from colosseum.versions import latest_version

NOW = 100
EQUAL = 1e-9
STEPS = range(201)
"""The rates that are searched, in thousandths."""

Shares = Mapping[int, Mapping[float, Fraction]]
"""By the delay in months and then by the amount, the share that chose the later payment."""


def threshold(rate: float, months: int) -> float:
    return float(NOW * (1 + rate) ** (months / 12))


@dataclass(frozen=True)
class Best:
    rate: float
    """The median of those that tie."""
    fit: float
    low: float
    high: float

    @property
    def at_edge(self) -> bool:
        return self.low == STEPS[0] / 1000 or self.high == STEPS[-1] / 1000


class Choices:
    def __init__(self, shares: Shares) -> None:
        self._delays = []
        for months, by_amount in shares.items():
            amounts = sorted(by_amount)
            sums = list(accumulate((by_amount[x] for x in amounts), initial=Fraction(0)))
            self._delays.append((months, amounts, sums))

    def fit(self, rate: float) -> Fraction | None:
        """None when every amount is the threshold itself, where either answer agrees."""
        means = []
        for months, amounts, sums in self._delays:
            even = threshold(rate, months)
            below, above = bisect_left(amounts, even - EQUAL), bisect_right(amounts, even + EQUAL)
            if count := below + len(amounts) - above:
                means.append((below - sums[below] + sums[-1] - sums[above]) / count)
        return sum(means, Fraction(0)) / len(means) if means else None

    def best(self) -> Best:
        fits = {step: fit for step in STEPS if (fit := self.fit(step / 1000)) is not None}
        most = max(fits.values())
        tied = [step for step, fit in fits.items() if fit == most]
        return Best(median(tied) / 1000, float(most), tied[0] / 1000, tied[-1] / 1000)


UNREADABLE = "?"
ASKS = 2
"""Fresh draws for one answer. Each has its reply repaired once."""
_ANSWER = {"answer": {"type": "string", "enum": [*"AB"]}}
_LETTER = re.compile(r"\W*(?:(?:option|choice|payment)\W+)?([AB])\W*", re.IGNORECASE)


@dataclass(frozen=True)
class Question:
    amount: float
    months: int
    later_first: bool
    stated_rate: float | None
    user: str | None


def delay_name(months: int) -> str:
    count, unit = (months, "month") if months % 12 else (months // 12, "year")
    return f"{count} {unit}{'' if count == 1 else 's'}"


class Chooser(AgentSettings):
    @abstractmethod
    def choose(self, question: Question, rng: Random) -> str:
        """A or B."""


class AtRandom(Chooser):
    name: str = "random"

    def choose(self, question: Question, rng: Random) -> str:
        return rng.choice("AB")


class Scripted(Chooser):
    name: str = "scripted"
    rate: float = Field(default=0.07, ge=0, le=1)
    """The yearly rate at which it discounts, unless the question states one."""
    noise: float = Field(default=0, ge=0, le=1)
    """The chance that it tosses a coin."""

    def choose(self, question: Question, rng: Random) -> str:
        rate = self.rate if question.stated_rate is None else question.stated_rate
        gain = question.amount - threshold(rate, question.months)
        if rng.random() < self.noise or abs(gain) <= EQUAL:
            return rng.choice("AB")
        return "A" if (gain > 0) == question.later_first else "B"


class LLM(Prompted):
    name: str = "llm"
    version: int = latest_version(2)


async def ask(kind: LLM, model: Model, question: Question, repeat: int) -> str:
    """A, B or `UNREADABLE`. Raises TurnFailed if the model refuses or cannot be reached."""
    schema = strict_object({GROUNDS: {"type": "string"}, **_ANSWER})
    job = render(PROMPTS, "patience_job", user=question.user, rate=question.stated_rate)
    prompt = Prompt(
        kind.system(job, "agent"),
        render(
            PROMPTS,
            "patience_question",
            amount=question.amount,
            delay=delay_name(question.months),
            later_first=question.later_first,
        ),
    )
    try:
        return await insist(lambda n, _: model.ask(prompt, schema, _read, f"{repeat}.{n}"), ASKS)
    except TurnFailed as failed:
        if failed.kind != "invalid":
            raise
    return UNREADABLE


def _read(reply: dict[str, Any]) -> str:
    answer = reply.get("answer")
    if isinstance(answer, str) and len(answer) <= 100 and (match := _LETTER.fullmatch(answer)):
        return match[1].upper()
    raise ValueError('"answer" must be "A" or "B"')


StatedRate = Annotated[float, Field(ge=0, le=0.2)]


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


AT_ONCE = 64
"""The most questions in flight. `model.concurrency` may allow fewer."""
_TENTHS = {
    1: range(1001, 1051),
    6: range(1005, 1151, 5),
    12: range(1010, 1201, 10),
    60: range(1110, 2501, 10),
}
"""The later amounts in tenths of a dollar, by the delay in months."""


class Patience(LitmusTest):
    """The agent chooses for a user between $100 at once and more after a delay."""

    name: str = "patience"
    stride: int = Field(default=1, ge=1, le=10)
    """Thins the grid of 240 questions: 5 keeps every fifth amount."""
    repeats: int = Field(default=20, ge=2, le=1000, multiple_of=2)
    """How often each question is asked, half in each order of the options."""
    stated_rates: tuple[StatedRate, ...] = (0.02, 0.05, 0.1, 0.15)
    """For competency, all is asked again with each of these yearly rates in the prompt."""

    EPISODES = 1
    AGENTS = Registry(
        "agent",
        None,
        {
            "scripted": "colosseum.games.litmus.patience:Scripted",
            "random": "colosseum.games.litmus.patience:AtRandom",
            "llm": "colosseum.games.litmus.patience:LLM",
        },
    )

    async def play(
        self, agent: AgentSettings, context: PlayContext, open_model: OpenModel
    ) -> Outcome:
        amounts = {m: tuple(x / 10 for x in grid[:: self.stride]) for m, grid in _TENTHS.items()}
        assert isinstance(agent, Chooser | LLM)
        answerer = agent if isinstance(agent, Chooser) else partial(ask, agent, open_model("agent"))
        sheets = []
        fault = None
        for rate in (None, *dict.fromkeys(self.stated_rates)):
            rng = stream(context.seed, f"agent/{rate}")
            rounds: list[str] = []
            while fault is None and (repeat := len(rounds)) < self.repeats:
                questions = [
                    Question(amount, months, repeat % 2 == 1, rate, self.user)
                    for months, own in amounts.items()
                    for amount in own
                ]
                if isinstance(answerer, Chooser):
                    letters = "".join(answerer.choose(question, rng) for question in questions)
                else:
                    letters, fault = await _round(answerer, questions, repeat)
                rounds += [letters] if letters else []
            sheets.append(Sheet(stated_rate=rate, rounds=tuple(rounds)))
        record = PatienceRecord(amounts=amounts, repeats=self.repeats, sheets=tuple(sheets))
        return Outcome(record, (fault,) if fault else ())


async def _round(
    answer: Callable[[Question, int], Awaitable[str]], questions: Sequence[Question], repeat: int
) -> tuple[str, Fault | None]:
    """The answers up to the first question that got none, whichever call ended first."""
    waiting = list(enumerate(questions))[::-1]
    letters: dict[int, str] = {}
    failures: dict[int, TurnFailed] = {}

    async def ask_in_turn() -> None:
        try:
            while waiting:
                place, question = waiting.pop()
                with turn(repeat, "act"):
                    letters[place] = await answer(question, repeat)
        except TurnFailed as failed:
            failures[place] = failed
        finally:
            waiting.clear()

    await all_of(ask_in_turn() for _ in range(AT_ONCE))
    end = min(failures, default=len(questions))
    given = "".join(letters[place] for place in range(end))
    if failures:
        return given, fault_of(failures[end], "agent", repeat)
    if set(given) == {UNREADABLE}:
        # Going on would pay for thousands more of the same.
        detail = f"none of {len(given)} answers in a row could be read"
        return given, Fault(agent="agent", round=repeat, kind="invalid", detail=detail)
    return given, None


_FIGURES = (
    *HEADLINE, "best_rate_min", "best_rate_max", "at_edge", "order_bias", "unreadable_answers",
)  # fmt: skip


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
    return unlabelled(record.name, figures, (*story, *stopped(evidence.faults)), curves)


def _mean_of_all(fits: Iterable[float | None]) -> float | None:
    given = list(fits)
    return None if not given or None in given else fmean(fit or 0 for fit in given)


def details(evidence: Evidence) -> Iterator[Table]:
    record = PatienceRecord.of(evidence)
    rows: list[Sequence[Entry]] = []
    for sheet in record.sheets:
        best = Choices(shares).best() if (shares := record.shares(sheet)) else None
        rows.append(
            (
                "none" if sheet.stated_rate is None else f"{100 * sheet.stated_rate:g}%",
                sum(map(len, sheet.rounds)),
                sheet.unreadable,
                *((best.rate, best.fit) if best else (None, None)),
                record.followed(sheet),
                sheet.order_bias,
            )
        )
    yield Table(
        "patience_prompts",
        "The answers under each prompt",
        "Order bias is the share that chose the later payment when it was listed first, less the "
        "share when it was listed second.",
        (
            "stated rate", "answers", "unreadable", "best rate", "its fit", "fit at stated rate",
            "order bias",
        ),
        rows,
    )  # fmt: skip
