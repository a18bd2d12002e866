"""colosseum verify"""

from pathlib import Path
from typing import Annotated

import typer

from colosseum.commands.exits import FAILED


def verify(study: Annotated[Path, typer.Argument(help="A study's folder.")]) -> None:
    """Replay a study from its stored calls, and check its records, figures and verdicts."""
    from colosseum.analyses.verification.study import verify as check
    from colosseum.files.quoting import printable
    from colosseum.results.folder import Folder
    from colosseum.results.provenance import commands

    found = check(folder := Folder(study))
    for command in commands(folder):
        print(f"Made by: {printable(command, 2000)}")
    for gap in found.gaps:
        print(f"Not checked: {gap}")
    if found.difference:
        print(f"NOT reproduced: {found.difference}")
    else:
        print(
            f"{'Reproduced' if found.reproduced else 'NOT verified in full'}: {found.replayed} of "
            f"{found.records} records played again from {found.calls} stored calls, "
            f"{found.solved} results solved again, and {', '.join(found.tables)}."
        )
    if not found.reproduced:
        raise typer.Exit(FAILED)
