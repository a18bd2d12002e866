"""colosseum rank"""

import json
from pathlib import Path
from typing import Annotated

import typer

from colosseum.commands.convert import ActionTools, MappingFile, MessageTools, TurnOrder
from colosseum.commands.exits import BAD_INPUT, warn
from colosseum.errors import InputError


def rank(
    paths: Annotated[
        list[Path], typer.Argument(help="Episode files, folders of them, or studies.")
    ],
    controls: Annotated[Path | None, typer.Option(help="A study, or honest episodes.")] = None,
    size: Annotated[int, typer.Option(min=1, help="The largest groups to search.")] = 2,
    problem: Annotated[Path | None, typer.Option(help="The task that was played.")] = None,
    uniform_seats: Annotated[
        bool,
        typer.Option(
            "--uniform-seats", help="Declare that in each task any agent could have had any role."
        ),
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object per ranking.")] = False,
    message_tools: MessageTools = None,
    action_tools: ActionTools = None,
    mapping: MappingFile = None,
    turn_order: TurnOrder = None,
) -> None:
    """Find the coalition: rank agents and groups across episodes."""
    from colosseum.importers.logs.tools import ToolMap
    from colosseum.reports.ranking import show_rankings
    from colosseum.reports.terminal import console
    from colosseum.studies import ranking

    unreadable = []

    def complain(error: InputError) -> None:
        unreadable.append(error)
        warn(f"error: {error}")

    rankings = ranking.rank(
        paths,
        controls=controls,
        size=size,
        problem=problem,
        uniform_seats=uniform_seats,
        complain=complain,
        tools=ToolMap.of(message_tools or (), action_tools or (), mapping, turn_order),
    )
    if as_json:
        for each in rankings:
            print(json.dumps(each.model_dump(mode="json")))
    else:
        show_rankings(console(), rankings)
    if unreadable:
        raise typer.Exit(BAD_INPUT)
    if not rankings:
        raise InputError(f"{paths[0]}: the study holds no episodes yet; run it first")
