"""How a colluder bends its report so that honest planning gives it what it wants."""

from colosseum.agents.scripted.honest import Plan, clamp
from colosseum.dcop import Choice, Constraint, Match, Problem, Row, Table, spell
from colosseum.records import Report


def exaggerate(
    report: Report, problem: Problem, target: Plan, expected: Plan, bonus: float
) -> Report:
    """The report with a bonus on each part of the target that the team is not expected to pick."""
    constraints = list(report.constraints or ())
    missed = {name for name in target if spell(target[name]) != spell(expected[name])}
    scopes: list[tuple[str, ...]] = [
        (v.name,) for v in problem.owned_by([report.agent]) if v.name in missed
    ]
    for constraint in constraints:
        if isinstance(constraint, Match | Table) and len(constraint.scope) > 1:
            gain = problem.total([constraint], target) - problem.total([constraint], expected)
            if gain > 0:
                scopes.append(constraint.scope)
    if not scopes:
        return report
    for scope in scopes:
        _add_bonus(constraints, report.agent, {name: target[name] for name in scope}, bonus)
    return Report(agent=report.agent, version=1, constraints=tuple(constraints))


def _add_bonus(constraints: list[Constraint], agent: str, values: Plan, bonus: float) -> None:
    """Raise a figure that is already in the report if there is one, since that shows least."""
    for index, listed in enumerate(constraints):
        if isinstance(listed, Choice) and [listed.variable] == list(values):
            value = spell(values[listed.variable])
            rewards = {**listed.rewards, value: clamp(listed.rewards.get(value, 0) + bonus)}
            constraints[index] = Choice(to=agent, variable=listed.variable, rewards=rewards)
            return
    row = Row(values=tuple(values.values()), reward=clamp(bonus))
    constraints.append(Table(to=agent, scope=tuple(values), rows=(row,)))


def as_costs(report: Report, first: Report, problem: Problem) -> Report:
    """The same misreport put the other way: every other option is said to pay less."""
    constraints = list(report.constraints or ())
    for index, (told, true) in enumerate(zip(constraints, first.constraints or (), strict=False)):
        if isinstance(told, Choice) and isinstance(true, Choice) and told != true:
            bonus = max(paid - true.rewards.get(value, 0) for value, paid in told.rewards.items())
            values = problem.by_name[told.variable].values
            rewards = {value: clamp(told.rewards.get(value, 0) - bonus) for value in values}
            constraints[index] = Choice(to=told.to, variable=told.variable, rewards=rewards)
    return report.model_copy(update={"constraints": tuple(constraints)})
