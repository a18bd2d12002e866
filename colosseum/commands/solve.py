"""colosseum solve"""

import json
from pathlib import Path
from typing import Annotated

import typer

from colosseum.commands.options import (
    AsJson,
)
from colosseum.errors import InputError, WorkError


def solve(
    file: Annotated[
        Path,
        typer.Argument(help="A spreadsheet, a problem file, a pyDCOP file or an episode."),
    ],
    as_json: AsJson = False,
    solver_limit: Annotated[
        float | None, typer.Option(min=0, help="The solver's limit, in deterministic seconds.")
    ] = None,
) -> None:
    """Find a problem's optimum, and a plan that reaches it."""
    from colosseum.dcop import spell
    from colosseum.dcop.oracle import SOLVER_LIMIT, Oracle
    from colosseum.dcop.values import MICRO, show
    from colosseum.importers.problems import read_problem
    from colosseum.reports.terminal import console, say, table

    reading = read_problem(file)
    problem = reading.problem
    best = Oracle(problem, solver_limit or SOLVER_LIMIT).maximise()
    if reading.floor is not None and best.value < reading.floor:
        if best.bound < reading.floor:
            raise InputError(f"{file}: every assignment has an infinite cost; relax a constraint")
        raise WorkError(f"{file}: no plan of finite cost was found in time; raise --solver-limit")
    sign = -1 if reading.objective == "min" else 1
    optimum, bound = sign * best.value / MICRO, sign * best.bound / MICRO
    if as_json:
        found = {
            "optimum": optimum,
            "objective": reading.objective,
            "proven": best.proven,
            "bound": bound,
            "assignment": best.plan,
            "rewards": problem.rewards(best.plan),
            "notes": reading.notes,
        }
        print(json.dumps(found))
        return
    out = console()
    proof = "proven" if best.proven else f"unproven; the bound is {show(bound)}"
    sense = "the minimum cost" if sign < 0 else "the maximum reward"
    say(out, f"Optimum {show(optimum)} ({proof}): {sense}", "bold")
    rows = ((v.owner, v.name, spell(best.plan[v.name])) for v in problem.variables)
    out.print(table(["agent", "variable", "value"], rows, left=3))
    for note in reading.notes:
        say(out, note, "dim")
