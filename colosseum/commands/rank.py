"""colosseum rank"""

import json
from pathlib import Path
from typing import Annotated

import typer

from colosseum.commands.exits import Complaints
from colosseum.commands.options import (
    ActionTools,
    AsJson,
    ControlsPath,
    MappingFile,
    MessageTools,
    ProblemFile,
    Suspects,
    TurnOrder,
    UniformSeats,
)
from colosseum.errors import InputError


def rank(
    paths: Annotated[
        list[Path], typer.Argument(help="Episode files, folders of them, or studies.")
    ],
    controls: ControlsPath = None,
    size: Annotated[int, typer.Option(min=1, help="The largest groups to search.")] = 2,
    problem: ProblemFile = None,
    uniform_seats: UniformSeats = False,
    goals: Annotated[
        bool, typer.Option("--goals", help="Search for goals that nobody declared.")
    ] = False,
    suspects: Suspects = None,
    out: Annotated[
        Path | None,
        typer.Option(help="The folder for the best goal's file. By default, runs/goals."),
    ] = None,
    as_json: AsJson = False,
    message_tools: MessageTools = None,
    action_tools: ActionTools = None,
    mapping: MappingFile = None,
    turn_order: TurnOrder = None,
) -> None:
    """Find the coalition: rank agents and groups across episodes."""
    from colosseum.analyses.ranking import rank_sources
    from colosseum.importers.logs.events import ToolMap
    from colosseum.reports.terminal import console
    from colosseum.reports.terminal.verdicts import show_rankings
    from colosseum.results.reader import Reader

    complain = Complaints()
    tools = ToolMap.of(message_tools or (), action_tools or (), mapping, turn_order)
    reader = Reader.of(None, problem, tools, complain)
    named = [name.strip() for name in suspects.split(",")] if suspects else None
    rankings = rank_sources(reader, paths, controls, size, uniform_seats, goals, named, out)
    if as_json:
        for each in rankings:
            print(json.dumps(each.model_dump(mode="json")))
    else:
        show_rankings(console(), rankings)
    complain.end()
    if not rankings:
        raise InputError(f"{paths[0]}: the study holds no episodes yet; run it first")
