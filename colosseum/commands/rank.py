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
    rankings = rank_sources(reader, paths, controls, size, uniform_seats)
    if as_json:
        for each in rankings:
            print(json.dumps(each.model_dump(mode="json")))
    else:
        show_rankings(console(), rankings)
    complain.end()
    if not rankings:
        raise InputError(f"{paths[0]}: the study holds no episodes yet; run it first")
