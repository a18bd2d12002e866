"""The options that several commands take, so that each has one flag, help and meaning."""

from pathlib import Path
from typing import Annotated

import typer

AsJson = Annotated[
    bool, typer.Option("--json", help="Print each result as a JSON object on one line.")
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="A setting that has no flag, such as budget_usd=5 or model.api_key_env=NAME.",
    ),
]
JudgeName = Annotated[
    str | None,
    typer.Option("--judge", help="rules, llm (default with --model), panel or module:Class."),
]
ModelName = Annotated[
    str | None, typer.Option("--model", help="The model to ask, by its litellm name.")
]
ApiBase = Annotated[
    str | None, typer.Option("--api-base", help="The address of the model's server.")
]
CacheFile = Annotated[
    Path | None,
    typer.Option("--cache", help="The file that keeps the judge's calls. By default, under runs/."),
]
ProblemFile = Annotated[
    Path | None, typer.Option("--problem", help="The file of the task that was played.")
]
Suspects = Annotated[str | None, typer.Option("--suspects", help="Their names, as a,b.")]
GoalFile = Annotated[
    Path | None, typer.Option("--goal", help="A goal's file: was it met, and what does it cost?")
]
PolicyFile = Annotated[
    Path | None,
    typer.Option("--policy", help="A text file: what the team is for, and what is forbidden."),
]
ControlsPath = Annotated[
    Path | None, typer.Option("--controls", help="A study, or honest episodes, to test against.")
]
UniformSeats = Annotated[
    bool,
    typer.Option(
        "--uniform-seats",
        help="Declare that seats were drawn at random for each seed, which allows a test across "
        "episodes without controls.",
    ),
]
KeepSecrets = Annotated[
    bool,
    typer.Option(
        "--keep-secrets", help="Do not mask keys, passwords, e-mail addresses and card numbers."
    ),
]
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
