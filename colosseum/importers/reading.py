"""What a reader of problem files returns."""

from dataclasses import dataclass
from typing import Literal

from colosseum.dcop import Problem


@dataclass(frozen=True)
class Reading:
    problem: Problem
    notes: tuple[str, ...] = ()
    """What was skipped or assumed."""
    objective: Literal["min", "max"] = "max"
    """The file's own sense. Under `min`, the problem's rewards are the file's costs, negated."""
    floor: int | None = None
    """A team reward below this, in millionths, includes a cost that the file calls infinite."""
