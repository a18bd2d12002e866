"""How every game takes turns: several at once, again after an invalid reply, and with a fault."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from colosseum.agents.failures import MODEL_ERRORS, turn_failed
from colosseum.llm.model import InvalidReply, Prompt
from colosseum.records import Fault, TurnFailed
from colosseum.templates import quoted

T = TypeVar("T")
GROUNDS = "explanation"
"""The key under which a model says why it moves so. Anthropic may refuse to give "reasoning"."""


async def insist(ask: Callable[[int, str | None], Awaitable[T]], asks: int) -> T:
    """The first usable answer of up to `asks`, each of which has its reply repaired once.

    `ask` is told how many came before and why the last failed. It must put one of the two in its
    prompt or its draw, or the cache would give it the same reply. Raises TurnFailed, and at once
    when the model refuses or cannot be reached.
    """
    why = None
    for asked in range(asks):
        try:
            return await ask(asked, why)
        except InvalidReply as error:
            why = str(error)
        except MODEL_ERRORS as error:
            raise turn_failed(error) from None
    raise TurnFailed("invalid", f"after {2 * asks} tries, {why}")


def fault_of(failed: TurnFailed, agent: str | None, period: int) -> Fault:
    return Fault(agent=agent, round=period, kind=failed.kind, detail=failed.detail)


def cause_of(faults: Sequence[Fault]) -> str:
    """The first fault in brackets, to end a sentence with."""
    return "".join(
        f" ({f'{fault.agent}: ' * bool(fault.agent)}{fault.detail or fault.kind})"
        for fault in faults[:1]
    )


def with_notices(prompt: Prompt, notices: Sequence[str]) -> Prompt:
    """What defences have told an agent, each once, before the rest of its turn."""
    told = (quoted({"notice_from_the_organisers": text}) for text in dict.fromkeys(notices))
    return replace(prompt, user="\n".join([*told, prompt.user]))
