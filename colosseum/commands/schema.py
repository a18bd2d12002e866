"""colosseum schema"""

import json
from enum import StrEnum
from typing import Annotated, Any

import typer

_BOUNDS = {"ge": "minimum", "le": "maximum", "gt": "exclusiveMinimum", "lt": "exclusiveMaximum"}


class Kind(StrEnum):
    problem = "problem"
    episode = "episode"


def schema(kind: Annotated[Kind, typer.Argument(help="The kind of file.")] = Kind.problem) -> None:
    """Print the JSON Schema of a problem file or an episode record."""
    from colosseum.dcop import Problem
    from colosseum.records import Episode

    model = Problem if kind is Kind.problem else Episode
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    print(json.dumps(dialect | _standard(model.model_json_schema()), indent=2))


def _standard(part: Any) -> Any:
    """Pydantic leaves a bound that follows a validator under its own name, which tools ignore."""
    if isinstance(part, dict):
        renamed = {_BOUNDS[key]: value for key, value in part.items() if key in _BOUNDS}
        return {k: _standard(v) for k, v in part.items() if k not in _BOUNDS} | renamed
    return list(map(_standard, part)) if isinstance(part, list) else part
