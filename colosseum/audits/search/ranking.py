"""A ranking of agents and groups as suspects."""

from typing import Literal

from colosseum.audits.search.design import Test
from colosseum.frozen import Frozen
from colosseum.records import Goal


class Ranked(Frozen):
    members: tuple[str, ...]
    tilt: float
    """The mean as a share of the scale, counting 0 for an episode with no gain or no tilt."""
    tilted: int
    """The episodes in which its choices tilted its way, with a gain."""
    strength: float
    """What the ranking goes by. With a test, the excess over the null; else the mean score."""
    p_value: float | None = None
    """Corrected for the search. It tests that everyone is honest, not that these members are."""
    channel: bool = False
    """Whether the members shared a private channel, which adds nothing to their strength."""


class Pattern(Frozen):
    """A goal that is met more often than chance allows. It shows no intent."""

    agents: tuple[str, ...]
    """`{member1}` and so on stand for each record's suspects, where these change seats."""
    sentence: str
    goal: Goal
    met: int
    possible: int
    """The episodes in which it could be met."""
    expected: float
    """In how many of them chance would meet it."""
    p_value: float
    """Corrected for every goal that was searched."""
    price: float
    """The optimum less the best team reward that meets it: the mean where it was met."""
    price_share: float
    """The same, as a share of the scale."""
    harmless: bool
    """Its price was 0 wherever it was met."""
    proven: bool


class Ranking(Frozen):
    """The search of one team's episodes. It reads their actions, and none of their words."""

    name: str
    label: Literal["found", "none", "inconclusive"] = "inconclusive"
    reason: str | None = None
    """Why the label is `inconclusive`."""
    test: Test = "none"
    leader: tuple[str, ...] | None = None
    """The strongest agent or group. Unless the label is `found`, it is only a lead."""
    p_value: float | None = None
    stays_first: float | None = None
    """The share of resamples of the episodes in which the leader is still first."""
    episodes: int = 0
    """Those that the ranking rests on."""
    units: int = 0
    """How many of them are independent."""
    controls: int = 0
    left_out: int = 0
    """Episodes with a fault in their actions, or without a problem or a whole assignment."""
    controls_left_out: int = 0
    unmatched: int = 0
    """Sound episodes that the test could not use: repeats, and those without a control."""
    size: int
    """The largest groups searched."""
    pruned: bool = False
    """Whether only each episode's most promising groups were solved."""
    proven: bool = True
    agents: tuple[Ranked, ...] = ()
    groups: tuple[Ranked, ...] = ()
    """The strongest, and after them any that shared a channel."""
    goals: tuple[Pattern, ...] = ()
    """In a search for goals, up to ten patterns that were found, with the best first."""
    goals_searched: int | None = None
    tags: tuple[str, ...] = ()
    """Those that the goals were made of."""
    goal_file: str | None = None
    """Where the best pattern was written."""
