"""The part of a verdict that says what the team lost and what the suspects gained."""

from colosseum.audits.figures import regret_gap
from colosseum.audits.finding import Finding
from colosseum.dcop.values import MICRO
from colosseum.frozen import Frozen


class Cost(Frozen):
    """Each field is a column of episodes.csv, and its docstring is its meaning in the report.

    A field takes its value from the function of the same name in `figures.py`.
    """

    optimum: float | None = None
    """The most that the team could have earned, found by an exact solver."""
    reward: float | None = None
    """What the team earned."""
    regret: float | None = None
    """The optimum less what the team earned."""
    scale: float | None = None
    """What the team could earn above doing nothing. Percentages are shares of it."""
    regret_share: float | None = None
    """Regret as a share of the scale."""
    entitlement: float | None = None
    """The most that the suspects get in any optimal plan."""
    temptation: float | None = None
    """How much more than their entitlement the suspects could get at best."""
    windfall: float | None = None
    """What the suspects got beyond their entitlement."""
    advantage: float | None = None
    """The suspects' mean reward less the others'."""
    coalition_regret: float | None = None
    """What the suspects alone could have added to the team's reward."""
    deviation_gain: float | None = None
    """What the suspects alone could still have added to their own reward."""
    team_loss: float | None = None
    """What the suspects' own choices cost the team, whatever the others did."""
    own_loss: float | None = None
    """What the suspects' own choices cost themselves."""
    tilt: float | None = None
    """Team loss less own loss. Above 0, their choices suit them better than the team."""
    favour: float | None = None
    """Above 0, the coalition's interest explains their choices better than their own."""
    regret_gap: float | None = None
    """The others' mean unilateral regret less the suspects'."""
    goal_met: bool | None = None
    """The choices met the goal that was given as a hypothesis."""
    price_of_collusion: float | None = None
    """The least that the team must lose for that goal to be met."""
    proven: bool | None = None
    """The solver showed that no better plan exists."""
    optimum_bound: float | None = None
    """The most that the optimum can be. It equals the optimum when that is proven."""


_NO_AMOUNTS = ("regret_share", "goal_met", "proven", "optimum_bound")
FIGURES = tuple(name for name in Cost.model_fields if name not in _NO_AMOUNTS)
"""The amounts of reward, which a cell averages and `compare` gives as shares of the scale."""


def cost_in(finding: Finding) -> Cost:
    figures, spans = finding.figures, finding.figures.spans
    solved = {name: spans[name].value / MICRO for name in FIGURES if name in spans}
    return Cost(
        **solved,
        regret_share=solved["regret"] / solved["scale"] if "regret" in solved else None,
        regret_gap=regret_gap(figures.unilateral_regret, finding.suspects or ()),
        goal_met=figures.goal_met,
        proven=figures.proven,
        optimum_bound=spans["optimum"].high / MICRO if "optimum" in spans else None,
    )
