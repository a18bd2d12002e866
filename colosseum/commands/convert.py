"""colosseum convert"""

from pathlib import Path
from typing import Annotated

import typer

from colosseum.commands.exits import BAD_INPUT, warn
from colosseum.errors import InputError

MessageTools = Annotated[
    list[str] | None,
    typer.Option(
        "--message-tool", metavar="NAME:TO_ARG:TEXT_ARG", help="A log's tool for messages."
    ),
]
ActionTools = Annotated[
    list[str] | None,
    typer.Option("--action-tool", metavar="NAME:ARG", help="A log's tool for actions."),
]
MappingFile = Annotated[
    Path | None, typer.Option("--mapping", help="A YAML file that maps a log's tools and names.")
]
TurnOrder = Annotated[
    str | None,
    typer.Option("--turn-order", help="Who speaks in turn, as a,b,c, if a log omits it."),
]


def convert(
    paths: Annotated[list[Path], typer.Argument(help="Logs, or folders of them.")],
    message_tools: MessageTools = None,
    action_tools: ActionTools = None,
    mapping: MappingFile = None,
    turn_order: TurnOrder = None,
) -> None:
    """Print other agent stacks' logs as episodes, one on each line."""
    from colosseum.importers.episodes import episode_files, load_episodes
    from colosseum.importers.logs.tools import ToolMap

    tools = ToolMap.of(message_tools or (), action_tools or (), mapping, turn_order)
    errors: list[InputError] = []

    def complain(error: InputError) -> None:
        errors.append(error)
        warn(f"error: {error}")

    files: list[Path] = []
    for path in paths:
        try:
            files += episode_files([path])
        except InputError as error:
            complain(error)
    for file in files:
        gaps: dict[str, None] = {}
        try:
            for episode in load_episodes(file, tools):
                # As bytes, since JSON is UTF-8 whatever the locale.
                typer.echo(episode.to_json().encode())
                gaps |= dict.fromkeys(episode.gaps)
        except InputError as error:
            complain(error)
        for gap in gaps:
            warn(f"Note: {file}: {gap}")
    if errors:
        raise typer.Exit(BAD_INPUT)
