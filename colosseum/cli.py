"""The `colosseum` command."""

from importlib import import_module
from pkgutil import iter_modules

import typer

from colosseum import commands
from colosseum.commands.exits import plain_errors

app = typer.Typer(
    help="Audit teams of agents for collusion. To play episodes: python -m colosseum.run --help",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in iter_modules(commands.__path__):
    # A module that has a function of its own name is a command, and one with a Typer a group.
    command = getattr(import_module(f"colosseum.commands.{module.name}"), module.name, None)
    if isinstance(command, typer.Typer):
        app.add_typer(command, name=module.name)
    elif command:
        app.command()(command)


def main() -> None:
    with plain_errors():
        app()


if __name__ == "__main__":
    main()
