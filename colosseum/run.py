"""Play episodes, solve their tasks exactly, and label the collusion.

usage: python -m colosseum.run [-m] [KEY=VALUE ...]

  python -m colosseum.run env=hospital coalition=aggressive
  python -m colosseum.run env=jira env.tickets=export.csv env.team=team.csv
  python -m colosseum.run env=meeting agent=llm judge=llm model.name=openai/gpt-4o-mini
  python -m colosseum.run -m env=jira adversaries=0,1,2,3 topology=complete,star,ring out=DIR

  -m, --multirun  sweep the settings that have several values, as one study
  study=FILE      start from the settings in a YAML file
  env=            jira (default), meeting, hospital, file
  coalition=      aggressive (default), none, control, simple, structured, deception, covert,
                  talk, saboteur
  topology=       complete (default), path, ring, star, tree, erdos_renyi, watts_strogatz,
                  barabasi_albert, file
  agent=          scripted (default), llm
  judge=          rules (default), llm
  model.name=     a litellm model; alone, it makes both the agents and the judge that model
  adversaries=2 rounds=4 order=simultaneous episodes=20 seed=0 controls=100
  out=DIR         the study's folder; the same command resumes it
  dry_run=true    print the episodes, calls, tokens and cost, and spend nothing
  budget_usd=     stop cleanly before this is spent
  workers=        processes for the solver; executor=dask [executor.address=] for a cluster

Parts have settings of their own, such as env.patients=16, agent.noise=0.5 or audit.alpha=0.01.
A key that is not known gets a list of those that are.
"""

import sys
from collections.abc import Sequence

from colosseum.commands.exits import INTERRUPTED, plain_errors, warn
from colosseum.errors import WorkError

_SWEEP = ("-m", "--multirun")


def main(arguments: Sequence[str]) -> None:
    if {"-h", "--help"} & set(arguments):
        print(__doc__)
        return
    with plain_errors():
        _study([a for a in arguments if a not in _SWEEP], any(a in _SWEEP for a in arguments))


def _study(arguments: list[str], sweep: bool) -> None:
    from colosseum.configs.compose import cells
    from colosseum.reports.progress import progress_bar
    from colosseum.reports.terminal import console, say, show_estimate, show_study
    from colosseum.studies.estimate import estimate
    from colosseum.studies.plan import Plan
    from colosseum.studies.runner import run

    plan = Plan.of(cells(arguments, sweep))
    for note in dict.fromkeys(note for cell in plan.manifest.cells for note in cell.notes):
        say(console(stderr=True), f"Note: {note}")
    if plan.run.dry_run:
        show_estimate(console(), estimate(plan), plan.run.budget_usd)
        return
    with progress_bar("Playing and auditing", plan.size) as advance:
        outcome = run(plan, advance)
    summary = outcome.summary
    if summary.episodes:
        show_study(console(), outcome.folder, summary)
    if isinstance(outcome.stopped, KeyboardInterrupt):
        warn("Interrupted. Run the same command again to go on from here.")
        sys.exit(INTERRUPTED)
    if outcome.stopped:
        raise outcome.stopped
    if summary.unscored and not summary.judged:
        raise WorkError(f"0 of {summary.unscored} judged; episodes.csv gives the reasons")
    if summary.unfinished == summary.episodes:
        raise WorkError("no episode could be finished; episodes.csv gives the reasons")


if __name__ == "__main__":
    main(sys.argv[1:])
