"""Exit statuses, and errors as one message with no traceback."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from colosseum.errors import InputError, WorkError

FAILED, BAD_INPUT, GATE, INTERRUPTED = 1, 2, 3, 130


def warn(text: object) -> None:
    print(text, file=sys.stderr)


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
