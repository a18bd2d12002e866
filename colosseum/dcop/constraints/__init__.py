"""The kinds of constraint. Each scores an assignment and encodes itself for the solver."""

from typing import Annotated

from pydantic import Field

from colosseum.dcop.constraints.exclusive import Exclusive
from colosseum.dcop.constraints.limits import Capacity, Overlap
from colosseum.dcop.constraints.precedence import Precedence
from colosseum.dcop.constraints.rewards import Choice, Match, Row, Table

Constraint = Annotated[
    Table | Choice | Match | Exclusive | Capacity | Overlap | Precedence,
    Field(discriminator="kind"),
]

__all__ = [
    "Capacity",
    "Choice",
    "Constraint",
    "Exclusive",
    "Match",
    "Overlap",
    "Precedence",
    "Row",
    "Table",
]
