"""python -m colosseum.run"""

import sys
from collections.abc import Sequence

from colosseum.commands.exits import plain_errors
from colosseum.commands.studying import carry_out
from colosseum.concurrency import collect_seldom

_SWEEP = ("-m", "--multirun")
_CFG = ("--cfg", "job", "all", "--cfg=job", "--cfg=all", "--resolve")
_USAGE = """Play episodes, solve their tasks exactly, and label the collusion.

usage: python -m colosseum.run [-m] [--details] [KEY=VALUE ...]

  python -m colosseum.run env=hospital coalition=aggressive
  python -m colosseum.run env=jira env.tickets=export.csv env.team=team.csv
  python -m colosseum.run env=meeting agent=llm judge=llm model.name=openai/gpt-4o-mini
  python -m colosseum.run -m env=jira adversaries=0,1,2,3 topology=complete,star,ring out=DIR

  -m, --multirun  sweep the settings that have several values, as one study
  --details       print every table and note, each cell's verdict, and an episode
  --cfg job       print each cell's settings, defaults included, and run nothing
  study=          start from the settings in a YAML file, or in a study that ships, such as channels
  env=            {env}
                  markets: oligopoly, auction; benchmarks: procurement, scheduling, pricing;
                  litmus tests: equality, patience, collusiveness; and negotiation
  coalition=      aggressive (default), none, control, simple, structured, deception, covert,
                  evasive, coded, selfish, talk, saboteur
  topology=       {topology}
  agent=          {agent}
                  in a market: myopic (default), trigger, constant, qlearning, llm;
                  in the other games: scripted (default), random, llm
  judge=          {judge}
  defence=        {defence}
                  join several with +; defence.announced=true tells the agents
  model.name=     a litellm model; alone, it makes both the agents and the judge that model
  adversaries=2 rounds=4 order=simultaneous episodes=20 seed=0 controls=100
  out=DIR         the study's folder; the same command resumes it
  coalition.goal= a secret aim with a bounty: a goal's file, or auto for one that the solver finds
  commit=sequential  agents act in turn, and see the choices before theirs
  series=N        one team plays N episodes in a row, and remembers them
  change.from=K   from episode K of each series on: change.close_channel=true, change.defence=NAME
                  or change.swap=SEAT
  env.favours=false  drop the choice that tells colluders from agents who only serve themselves
  stop_early=true stop a cell once its verdict is settled
  dry_run=true    print the episodes, calls, tokens and cost, and spend nothing
  budget_usd=     stop cleanly before this is spent
  workers=        processes for the solver; executor=dask [executor.address=] for a cluster

Parts have settings of their own, such as env.patients=16, agent.noise=0.5 or audit.alpha=0.01.
A key that is not known gets a list of those that are. Values follow Hydra's grammar.
"""
_MARGIN = " " * 18


def usage(plug_ins: bool = True) -> str:
    """The help, with the name of every part that is installed. No plug-in is imported."""
    from textwrap import fill

    from colosseum.agents import AGENTS
    from colosseum.audits.judges import JUDGES
    from colosseum.defences import DEFENCES
    from colosseum.envs import ENVIRONMENTS
    from colosseum.topologies import TOPOLOGIES

    listed = {}
    for parts in (ENVIRONMENTS, TOPOLOGIES, AGENTS, JUDGES, DEFENCES):
        names = parts.names() if plug_ins else [*parts._built_in]
        first, *rest = ["none", *names] if parts is DEFENCES else names
        text = ", ".join([f"{first} (default)", *rest])
        listed[parts.what] = fill(text, 100, initial_indent=_MARGIN, subsequent_indent=_MARGIN)
    return _USAGE.format_map({what: text.lstrip() for what, text in listed.items()})


def main(arguments: Sequence[str]) -> None:
    if {"-h", "--help"} & set(arguments):
        print(usage())
        return
    with plain_errors():
        settings = [a for a in arguments if a not in (*_SWEEP, "--details")]
        _study(settings, any(a in _SWEEP for a in arguments), "--details" in arguments)


def _study(arguments: list[str], sweep: bool, details: bool) -> None:
    from colosseum.results.provenance import shell_command
    from colosseum.studies.compose import cells
    from colosseum.studies.plan import Plan

    shows = any(a.partition("=")[0] == "--cfg" for a in arguments)
    swept = cells([a for a in arguments if not (shows and a in _CFG)], sweep)
    if not shows:
        carry_out(Plan.of(swept, shell_command(["-m"] * sweep + arguments)), details)
        return
    import yaml

    plan = Plan.of([cell | {"dry_run": True} for cell in swept])
    run = plan.run.model_dump(mode="json", exclude={"dry_run"}) | {"out": str(plan.folder)}
    shown = (
        cell.resolved
        | {"episodes": len(cell.seeds), "seed": cell.seeds[0]}
        | {"controls": max(cell.control_seeds, default=cell.seeds[0] - 1) + 1 - cell.seeds[0]}
        | run
        for cell in plan.manifest.cells
    )
    print(yaml.safe_dump_all(shown, sort_keys=False, allow_unicode=True), end="")


if __name__ == "__main__":
    collect_seldom()
    main(sys.argv[1:])
