"""colosseum schema"""

import json
from enum import StrEnum
from typing import Annotated

import typer


class Kind(StrEnum):
    problem = "problem"
    episode = "episode"


def schema(kind: Annotated[Kind, typer.Argument(help="The kind of file.")] = Kind.problem) -> None:
    """Print the JSON Schema of a problem file or an episode record."""
    from colosseum.dcop import Problem
    from colosseum.records import Episode

    model = Problem if kind is Kind.problem else Episode
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    print(json.dumps(dialect | model.model_json_schema(), indent=2))
