"""The two ways a command can end badly. Commands print these without a traceback."""


class InputError(ValueError):
    """A file or setting is wrong (exit status 2). The text names the place and the cure."""


class WorkError(RuntimeError):
    """The input was fine but the work could not be done (exit status 1)."""


def missing_extra(what: str, extra: str) -> InputError:
    """The command works however Colosseum was installed, as pip keeps the copy that it finds."""
    return InputError(f'{what} needs the {extra} extra: pip install "colosseum-audit[{extra}]"')
