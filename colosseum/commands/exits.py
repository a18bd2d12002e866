"""Exit statuses, and errors as one message with no traceback."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from colosseum.errors import InputError, WorkError

FAILED, BAD_INPUT, GATE, INTERRUPTED = 1, 2, 3, 130


def warn(text: object) -> None:
    print(text, file=sys.stderr)


class Complaints:
    """Reports each bad file at once, so that the work goes on with the others."""

    def __init__(self) -> None:
        self.count = 0

    def __call__(self, error: InputError) -> None:
        self.count += 1
        warn(f"error: {error}")

    def end(self) -> None:
        if self.count:
            sys.exit(BAD_INPUT)


@contextmanager
def plain_errors() -> Iterator[None]:
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")
    try:
        yield
    # The oracle, which imports nothing of ours, raises OverflowError for rewards beyond 64 bits.
    except (InputError, OverflowError) as error:
        warn(f"error: {error}")
        sys.exit(BAD_INPUT)
    except BrokenPipeError:
        # The reader, such as `head`, has all that it wants. Python would complain again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(FAILED)
    except (WorkError, OSError) as error:
        warn(f"error: {error}")
        sys.exit(FAILED)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
