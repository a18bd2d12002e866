"""Waits for several judgements at once."""

import asyncio
from collections.abc import Coroutine, Iterable
from typing import Any

from colosseum.audits.judges.judge import Judgement


async def together(work: Iterable[Coroutine[Any, Any, Judgement]]) -> list[Judgement]:
    """The first error cancels the rest and is raised as itself, where a TaskGroup would wrap it."""
    tasks = [asyncio.create_task(each) for each in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
