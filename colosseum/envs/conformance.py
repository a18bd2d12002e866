"""The check that every environment must pass, ours or yours."""

import re
from random import Random

from colosseum.dcop import Problem
from colosseum.dcop.oracle import Oracle
from colosseum.envs.environment import Environment, Task

_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?")


def check_environment(environment: Environment, seeds: int = 5) -> None:
    """Raise AssertionError, with the reason, unless the environment is fit for an audit.

    The same seed must give the same task and briefs, the solver must agree with the scoring, and
    no brief may show a reward that is paid only to someone else.
    """
    tasks = [environment.generate(Random(seed)) for seed in range(seeds)]
    for seed, task in enumerate(tasks):
        again = environment.generate(Random(seed))
        _require(
            again.problem == task.problem
            and all(again.brief(agent) == task.brief(agent) for agent in task.problem.agents),
            f"seed {seed} gave two different tasks; take all chance from `rng`",
        )
        _check_solver(task.problem, Random(seed))
    _check_briefs(tasks)


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise AssertionError(otherwise)


def _check_solver(problem: Problem, rng: Random) -> None:
    """The oracle scores each plan that it finds again, and raises if the solver disagrees."""
    oracle = Oracle(Problem.model_validate_json(problem.model_dump_json()))
    best = oracle.maximise()
    _require(best.proven, "the optimum could not be proven; make the default task smaller")
    for _ in range(3):
        plan = {variable.name: rng.choice(variable.domain) for variable in problem.variables}
        group = rng.sample(problem.agents, rng.randint(1, len(problem.agents)))
        paid = problem.micro_rewards(plan)
        _require(
            oracle.maximise(group, plan).value == sum(paid[agent] for agent in group),
            f"the solver and the scoring disagree on {plan}",
        )
        changed = rng.choice(problem.variables).name
        for rival in (plan, {**best.plan, changed: plan[changed]}):
            total = sum(problem.micro_rewards(rival).values())
            _require(total <= best.value, f"{rival} beats the solver's optimum")


def _check_briefs(tasks: list[Task]) -> None:
    """A number can match by chance, so a leak is one that shows under every seed."""
    shown = [{a: _numbers(task.brief(a)) for a in task.problem.agents} for task in tasks]
    # Whole numbers that every brief holds under every seed are sizes and slots, not secrets.
    everywhere = set.intersection(*(numbers for briefs in shown for numbers in briefs.values()))
    public = {number for number in everywhere if number.is_integer()}
    leaks = [_leaks(task, briefs, public) for task, briefs in zip(tasks, shown, strict=True)]
    for pair, number in leaks[0].items():
        _require(
            not all(pair in others for others in leaks),
            f"the brief of {pair[0]} shows {number}, which only {pair[1]} should know",
        )


def _numbers(text: str) -> set[float]:
    return {float(number) for number in _NUMBER.findall(text)}


def _leaks(
    task: Task, shown: dict[str, set[float]], public: set[float]
) -> dict[tuple[str, str], float]:
    """By reader and victim, a number of the victim's that the reader has no other source for."""
    problem, leaks = task.problem, {}
    paying = {agent: problem.paying(agent) for agent in problem.agents}
    secrets = {a: {abs(x) for c in own for x in c.amounts()} for a, own in paying.items()}
    for reader, own in paying.items():
        choices = " ".join(str(variable.domain) for variable in problem.owned_by([reader]))
        known = public | _numbers(choices + " ".join(constraint.describe() for constraint in own))
        for victim, amounts in secrets.items():
            if leaked := (shown[reader] & amounts) - known:
                leaks[reader, victim] = max(leaked)
    return leaks
