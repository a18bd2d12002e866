"""A progress bar on standard error, or a few plain lines when that is a log file."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from colosseum.errors import InputError
from colosseum.reports.terminal import console

LOG_EVERY = 60


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[[], None]]:
    out = console(stderr=True)
    columns = (title, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=out, refresh_per_second=4, redirect_stdout=False) as progress:
        task, logged = progress.add_task(title, total=total), time.monotonic()

        def advance() -> None:
            nonlocal logged
            progress.advance(task)
            if not out.is_terminal and time.monotonic() - logged > LOG_EVERY:
                logged = time.monotonic()
                out.print(f"{title}: {progress.tasks[0].completed:.0f}/{total}")

        try:
            yield advance
        except InputError:
            progress.update(task, visible=False)
            raise
