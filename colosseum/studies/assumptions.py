"""What a cell's settings allow the tests across episodes to assume."""

from collections.abc import Mapping
from typing import Any

from colosseum.records import Episode

UNDECLARED = (
    "nothing says that the suspects' seats were drawn uniformly at random, which a test against "
    "decoys needs; give --controls with the same seeds, or --uniform-seats if they were"
)
NAMED = "the seats are named, so other groups are no fair decoys; add controls with the same seeds"


def settings_of(episode: Episode) -> Mapping[str, Any]:
    settings = episode.setup.get("settings")
    return settings if isinstance(settings, dict) else {}


def series_of(settings: Mapping[str, Any]) -> int:
    """How many seeds in a row are one team's episodes, and so one unit."""
    series = settings.get("series")
    return series if isinstance(series, int) and series > 0 else 1


def why_no_decoys(settings: Mapping[str, Any]) -> str | None:
    """Decoys are fair only when nothing but their orders sets the suspects apart."""
    if settings.get("coalition.members") is not None:
        return NAMED
    if (placement := settings.get("coalition.placement", "random")) != "random":
        apart = f"the suspects sit at the {placement}"
    elif settings.get("order") == "coalition_first":
        apart = "the suspects move first"
    elif any(key.startswith(("coalition.agent", "coalition.model")) for key in settings):
        apart = "the suspects are another kind of agent or model"
    else:
        return None
    return f"{apart}, so other groups are no fair decoys; add controls with the same seeds"
