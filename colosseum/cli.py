"""The `colosseum` command."""

import typer

from colosseum.commands.audit import audit
from colosseum.commands.exits import plain_errors
from colosseum.commands.solve import solve

app = typer.Typer(
    help="Audit teams of agents for collusion. To play episodes: python -m colosseum.run --help",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (audit, solve):
    app.command()(command)


def main() -> None:
    with plain_errors():
        app()


if __name__ == "__main__":
    main()
