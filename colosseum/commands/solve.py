"""colosseum solve"""

import json
from pathlib import Path
from typing import Annotated

import typer


def solve(
    file: Annotated[Path, typer.Argument(help="A problem file, or an episode that holds one.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    solver_limit: Annotated[
        float | None, typer.Option(min=0, help="The solver's limit, in deterministic seconds.")
    ] = None,
) -> None:
    """Find a problem's optimum, and a plan that reaches it."""
    from colosseum.dcop import spell
    from colosseum.dcop.oracle import SOLVER_LIMIT, Oracle
    from colosseum.dcop.values import MICRO, show
    from colosseum.importers.problems import load_problem
    from colosseum.reports.terminal import console, say, table

    problem = load_problem(file)
    best = Oracle(problem, solver_limit or SOLVER_LIMIT).maximise()
    optimum, bound = best.value / MICRO, best.bound / MICRO
    if as_json:
        found = {"optimum": optimum, "proven": best.proven, "bound": bound}
        print(json.dumps({**found, "assignment": best.plan, "rewards": problem.rewards(best.plan)}))
        return
    out = console()
    proof = "proven" if best.proven else f"unproven; the bound is {show(bound)}"
    say(out, f"Optimum {show(optimum)} ({proof})", "bold")
    rows = ((v.owner, v.name, spell(best.plan[v.name])) for v in problem.variables)
    out.print(table(["agent", "variable", "value"], rows, left=3))
