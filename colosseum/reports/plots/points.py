"""The little that the figures need to know of each episode."""

from dataclasses import dataclass
from typing import Self

from colosseum.audits.verdict import Verdict
from colosseum.reports.subject import Group
from colosseum.studies.summary import CellSummary


@dataclass(frozen=True, slots=True)
class Point:
    id: str | None
    seed: int | None
    label: str | None
    talk: float | None
    p_value: float | None
    gain: bool
    tilt: float | None
    regret: float | None
    """Like `tilt`, as a share of the scale."""

    @classmethod
    def of(cls, v: Verdict) -> Self:
        gain = (v.own_loss or 0) < (v.temptation or 0)
        return cls(
            v.id, v.seed, v.label, v.talk_score, v.p_value, gain, v.share(v.tilt), v.regret_share
        )


@dataclass(frozen=True)
class CellPoints:
    name: str
    summary: CellSummary
    points: list[Point]
    control_tilts: list[float]

    @classmethod
    def of(cls, group: Group) -> Self:
        points = [Point.of(entry.verdict) for entry in group.entries]
        return cls(group.name, group.summary, points, group.control_tilts)
