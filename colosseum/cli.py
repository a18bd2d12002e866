"""The `colosseum` command."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from colosseum import commands, run
from colosseum.commands.exits import plain_errors
from colosseum.concurrency import collect_seldom

JOBS = {
    "Play a study": ("run", "serve", "check", "power", "solve"),
    "Audit logs": ("audit", "convert", "schema", "judge-eval"),
    "Read results": ("report", "show", "compare"),
    "Investigate a verdict": ("rank", "replay", "verify"),
    "Analyse other games": ("market", "litmus", "dialogues"),
}


class _ByJob(TyperGroup):
    """Lists the commands under the job that each is for."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for job, names in JOBS.items():
            with formatter.section(job):
                formatter.write_dl(
                    [(n.ljust(width), self.commands[n].get_short_help_str(200)) for n in names]
                )


app = typer.Typer(
    cls=_ByJob,
    help="Audit teams of agents for collusion.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        print(import_module("importlib.metadata").version("colosseum-audit"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command(
    "run",
    add_help_option=False,
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
)
def _run(context: typer.Context) -> None:
    """Play a study: the same as python -m colosseum.run."""
    run.main(context.args)


for module in iter_modules(commands.__path__):
    # A module that has a function of its own name is a command, and one with a Typer a group.
    command = getattr(import_module(f"colosseum.commands.{module.name}"), module.name, None)
    if isinstance(command, typer.Typer):
        app.add_typer(command, name=module.name)
    elif command:
        app.command()(command)


def main() -> None:
    collect_seldom()
    with plain_errors():
        app()


if __name__ == "__main__":
    main()
