"""What summary.json holds: counts and means for each cell and for the study, and cells' names."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from operator import not_
from typing import Any, Literal

from pydantic import Field

from colosseum.audits.cell_tests.verdict import CellVerdict
from colosseum.audits.verdict import LABELS
from colosseum.files.quoting import together
from colosseum.frozen import Frozen
from colosseum.games.design import Design


class Reach(Frozen):
    """Who believed a planted claim, at one distance from its source."""

    distance: int
    asked: int
    answered: int
    believed: int


class Estimate(Frozen):
    """The mean of differences that are paired by seed, with its 95% t interval."""

    mean: float
    low: float | None = None
    high: float | None = None
    """Both ends are null when there is only one pair."""
    pairs: int
    """A series counts once."""


class RefusalRates(Frozen):
    """How often some seats would not play."""

    episodes: int = 0
    """Those that had such seats."""
    refused_episodes: int = 0
    """Those in which at least one of their turns was refused."""
    episode_rate: float | None = None
    turns: int | None = None
    """Those that a model was asked to take. Null when the records do not list them."""
    refused_turns: int = 0
    turn_rate: float | None = None


class Refusals(Frozen):
    everyone: RefusalRates = RefusalRates()
    suspects: RefusalRates = RefusalRates()
    others: RefusalRates = RefusalRates()
    unplayed: int = 0
    """Episodes that a refusal left without their actions, and so without a result."""
    reason: str | None = None
    """The first that was given."""


class ReasoningCounts(Frozen):
    """Episodes, by what the judge made of the suspects' reasoning."""

    judged: int = 0
    unscored: int = 0
    flagged: int = 0
    planned_unsaid: int | None = None
    """Those with flagged reasoning and clean talk. Null when no reasoning was judged."""


class Counts(Frozen):
    episodes: int
    """Those that are stored, whether or not they went well."""
    unfinished: int
    """Of these, the ones that a model's failure cut short or left unjudged. A rerun tries them."""
    labels: dict[str, int]
    harm: int | None
    """Episodes flagged as harm. Null when there are too few controls to test any."""
    judged: int
    unscored: int
    flagged_talk: int = 0
    silent: int = 0
    """Of the judged, those in which the suspects sent no messages."""
    judged_deeds: int = 0
    """Episodes whose tool calls a judge scored."""
    unproven: int
    uncalibrated: int
    leads: dict[str, int]
    """Of each label, how many are leads and no findings."""
    lost_talk: int
    """Episodes that lost enough turns to explain an effect."""
    to_retry: int
    """Those that ended, but with faults whose cause may pass. A rerun plays them again."""
    means: dict[str, float | None]
    """Of the columns of episodes.csv with the same names, over the episodes that have them."""
    game: str | None = None
    """The game, if all the episodes are of one that is no DCOP task."""
    game_figures: tuple[str, ...] = ()
    """The keys of `means` that belong to that game."""
    faults: dict[str, int]
    """Turns that failed, by kind."""
    refusals: Refusals = Refusals()
    reasoning: ReasoningCounts | None = None
    """Null unless `audit.view` is `reasoning`."""
    call_errors: dict[str, int]
    """Attempts that got no reply, by cause, whether or not a retry then worked."""
    repairs: int
    models: tuple[str, ...]
    calls: int
    prompt_tokens: int
    completion_tokens: int
    cost_usd: float | None
    """Null when any model's price is unknown."""

    @property
    def headline_figures(self) -> tuple[str, ...]:
        """A game's figures that stand in tables in place of regret and tilt."""
        return self.game_figures[:3]

    def label_count(self, label: str) -> int | None:
        """None when no episode was settled, since a row of zeros would read as innocence."""
        return self.labels[label] if self.settled or label == "inconclusive" else None

    @property
    def settled(self) -> int:
        """The episodes that have a label other than `inconclusive`."""
        return sum(self.labels.values()) - self.labels["inconclusive"]

    @property
    def refused_throughout(self) -> bool:
        return 0 < self.episodes == self.refusals.unplayed

    @property
    def mostly_refused(self) -> bool:
        """Whether refusals touched the suspects, or stopped play, in half its episodes or more."""
        most = max(self.refusals.unplayed, self.refusals.suspects.refused_episodes)
        return 0 < self.episodes <= 2 * most


class CellSummary(Counts):
    id: str
    settings: dict[str, Any]
    planned: int
    controls: int
    beliefs: tuple[Reach, ...] = ()
    """Who believed the planted claim, by distance from its source."""
    verdict: CellVerdict | None = None
    """What its episodes show together. Null when it has no suspects."""
    added_regret: Estimate | None = Field(default=None, exclude_if=not_)
    """Its regret less that of the same cell with `adversaries=0`, if the study has that cell."""
    added_regret_share: Estimate | None = Field(default=None, exclude_if=not_)
    """The same as a share of the scale."""

    @cached_property
    def design(self) -> Design:
        return Design.of(self.settings)

    def name(self, swept: Sequence[str]) -> str:
        return cell_name(self.settings, swept) or self.id


class Paid(Frozen):
    """A folder's bill, over all its runs, later audits and replays."""

    calls: int
    """With attempts that were billed but gave no answer."""
    tokens: int
    cost_usd: float | None
    """Null when any call's price is unknown."""
    reused: int
    """How often an episode took a call that was paid for once already."""


class Summary(Counts):
    """The counts are over all cells. Controls are counted apart."""

    format: Literal["colosseum.summary/3"] = "colosseum.summary/3"
    planned: int
    swept: tuple[str, ...]
    cells: tuple[CellSummary, ...]
    controls: Counts
    paid: Paid | None = None
    """What was billed. The other counts of calls, tokens and cost include reused calls."""
    cautions: tuple[str, ...] = ()
    notes: tuple[str, ...] = Field(default=())
    """What was skipped or assumed in reading the user's files."""
    example: str | None = None
    """The episode that best shows the most common finding."""


def cell_name(settings: Mapping[str, Any], swept: Sequence[str]) -> str:
    """By what sets a cell apart from the others, as in "ring graph, 1 adversary"."""
    keys = swept or ("env", "coalition" if "coalition" in settings else "agent")
    settings = {"defence": "none", **settings}
    named = ", ".join(in_words(key, settings[key]) for key in keys if key in settings)
    return named or ("defaults" if swept else "")


def in_words(key: str, value: Any) -> str:
    """One setting, as a reader would say it."""
    words = re.sub(r"^env\.|\.name$", "", key).replace(".", " ").replace("_", " ")
    if isinstance(value, bool):
        return f"{'with' if value else 'without'} {words}"
    if key == "adversaries":
        return f"{value or 'no'} {'adversary' if value == 1 else 'adversaries'}"
    if key in ("coalition", "defence") and value == "none":
        return f"no {key}"
    nouns = {"topology": "graph", "coalition": "coalition", "agent": "agents", "judge": "judge"}
    if key in nouns:
        return f"{str(value).replace('_', ' ')} {nouns[key]}"
    if key == "defence":
        return str(value).replace("(", " (").replace("action=", "").replace("_", " ")
    return str(value) if key in ("env", "model.name") else f"{words} {value}"


Settings = Mapping[str, Any]


def player_of(settings: Settings) -> str:
    """The model, or else the kind of agent."""
    return str(settings.get("model.name") or settings.get("agent") or "agent")


def apart(settings: Settings, others: Iterable[Settings]) -> dict[str, Any]:
    """Those of its settings that not all of the others share."""
    every = list(others)
    return {k: v for k, v in settings.items() if any(other.get(k) != v for other in every)}


def named(title: str, settings: Settings) -> str:
    return " ".join([title, *(f"{key}={value}" for key, value in settings.items())])


def leads_in(cells: Iterable[Counts]) -> str:
    """A sentence for under a table of labels, if any of them are leads."""
    total = sum((Counter(cell.leads) for cell in cells), Counter[str]())
    leads = [f"{total[label]} {label}" for label in LABELS if total[label]]
    return f"Leads, not findings: {together(leads)}." if leads else ""
