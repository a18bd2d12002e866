"""colosseum convert"""

import re
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from colosseum.commands.exits import Complaints, warn
from colosseum.commands.options import (
    ActionTools,
    KeepSecrets,
    MappingFile,
    MessageTools,
    TurnOrder,
)
from colosseum.errors import InputError
from colosseum.files.quoting import printable

_MOST_PROPOSALS = 3
_CONTROL = re.compile("[\x7f-\x9f]")
"""JSON allows these as they are, but a terminal may obey them."""


def convert(
    paths: Annotated[list[Path], typer.Argument(help="Logs, or folders of them.")],
    message_tools: MessageTools = None,
    action_tools: ActionTools = None,
    mapping: MappingFile = None,
    turn_order: TurnOrder = None,
    keep_secrets: KeepSecrets = False,
) -> None:
    """Print other agent stacks' logs as episodes, one on each line."""
    from colosseum.importers.episodes import (
        PROPOSAL_HINT,
        EmptyLog,
        NotALog,
        Spread,
        episode_files,
        load_episodes,
        warn_not_read,
    )
    from colosseum.importers.logs.events import ToolMap
    from colosseum.importers.logs.mapped.proposal import tally
    from colosseum.importers.masking import masked, masked_text

    tools = ToolMap.of(message_tools or (), action_tools or (), mapping, turn_order)
    complain = Complaints()
    files: list[Path] = []
    for path in paths:
        try:
            files += episode_files([path], tools)
        except InputError as error:
            complain(error)
    proposed: set[str] = set()
    any_read, among = False, Spread(files)
    for file in files:
        spoke: Counter[str] = Counter()
        episodes = 0
        gaps: dict[str, None] = {}
        try:
            for read in load_episodes(file, tools, among):
                episode = read if keep_secrets else masked(read)
                line = _CONTROL.sub(lambda c: f"\\u{ord(c[0]):04x}", episode.to_json())
                # As bytes, since JSON is UTF-8 whatever the locale.
                typer.echo(line.encode())
                episodes += 1
                spoke.update(dict.fromkeys(episode.team, 0))
                spoke.update(message.sender for message in episode.messages or ())
                gaps |= dict.fromkeys(episode.gaps)
        except InputError as error:
            reason = str(error).replace(f"; {PROPOSAL_HINT}", "")
            error.args = (reason if keep_secrets else masked_text(reason),)
            if isinstance(error, EmptyLog | NotALog) and file not in paths:
                warn_not_read(error)
            else:
                complain(error)
            if not episodes and len(proposed) < _MOST_PROPOSALS:
                _propose(file, proposed)
        if episodes:
            any_read = True
            warn(f"{printable(str(file), 1000)}: {tally(spoke, episodes)}")
        for gap in gaps:
            warn(f"Note: {file}: {gap}")
    complain.end()
    if not any_read:
        raise InputError("no file is an episode record or a log")


def _propose(file: Path, proposed: set[str]) -> None:
    """Each mapping is printed once, however many files it suits."""
    from colosseum.importers.logs.mapped.proposal import propose

    with suppress(InputError):
        mapping = propose(file) if file.is_file() else None
        if mapping and (lines := re.sub(r"(?m)^#.*\n", "", mapping)) not in proposed:
            proposed.add(lines)
            warn(
                "This mapping may read it. Save it as mapping.yaml, pass --mapping mapping.yaml, "
                f"and check who spoke:\n\n{mapping}"
            )
