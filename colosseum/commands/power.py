"""colosseum power"""

import json
from pathlib import Path
from typing import Annotated

import typer

from colosseum.commands.options import (
    AsJson,
)


def power(
    pilot: Annotated[Path, typer.Argument(help="The folder of a small study.")],
    power: Annotated[float, typer.Option(help="The wanted chance of a verdict.")] = 0.8,
    effect: Annotated[
        float | None,
        typer.Option(help="Plan to find a tilt this far above the rivals', over the scale."),
    ] = None,
    cells: Annotated[
        int | None, typer.Option(help="Cells in the planned study. The pilot's, if not given.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Estimate from a pilot how many episodes each cell needs."""
    from colosseum.reports.terminal import console
    from colosseum.reports.terminal.planning import show_needed
    from colosseum.results.cell_tests import episodes_needed
    from colosseum.results.folder import Folder

    folder = Folder(pilot)
    found = episodes_needed(folder, power, effect, cells)
    if as_json:
        for cell, needed in found.items():
            print(json.dumps({"cell": cell, "power": power, **needed.model_dump(mode="json")}))
    else:
        show_needed(console(), folder, found, power, cells or len(found))
