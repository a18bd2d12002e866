"""A log of calls to the OpenAI chat API: each record holds a response, and perhaps its request."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Any

from colosseum.errors import InputError
from colosseum.importers.logs.conversation import Conversation, Item
from colosseum.importers.logs.events import Log
from colosseum.importers.logs.openai_chat import add_message

_AGENT = ("agent", "agent_name", "agent_id", "sender", "speaker", "name")
_RUN = ("run_id", "run", "episode_id", "episode")
_RESPONSE = ("response", "completion", "output", "body")


def recognises(first: Any) -> bool:
    return _reply(first[0] if isinstance(first, list) and first else first) is not None


def read(documents: Iterable[Any], place: str) -> Iterator[Log]:
    """Speech and calls come from the responses alone, as each request repeats what went before."""
    runs: dict[str | None, Conversation] = defaultdict(Conversation)
    records = (r for each in documents for r in (each if isinstance(each, list) else [each]))
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict) or not (_reply(record) or record.get("error")):
            raise InputError(
                f'{place}, call {number}: it has no response with "choices"; mark a call that '
                'failed with an "error"'
            )
        request = record.get("request") or record
        talk, agent = runs[_tag(record, request, _RUN)], _tag(record, request, _AGENT)
        newest = reversed(request.get("messages") or ())
        for message in [*takewhile(lambda m: m["role"] != "assistant", newest)][::-1]:
            if message["role"] in ("tool", "function"):
                add_message(talk, message, agent)
        if reply := _reply(record):
            add_message(talk, {**reply, "role": "assistant", "name": agent}, agent)
    for run, talk in runs.items():
        log = talk.finish()
        log.id = run
        if any(event.sender is None for event in log.events):
            log.no_senders = 'a call does not say who made it; add "agent" to each'
        yield log


def _reply(record: Any) -> Item | None:
    while isinstance(record, dict) and "choices" not in record:
        record = next((record[key] for key in _RESPONSE if key in record), None)
    choices = record["choices"] if isinstance(record, dict) else None
    first = choices[0] if isinstance(choices, list) and choices else None
    message = first.get("message") if isinstance(first, dict) else None
    return message if isinstance(message, dict) else None


def _tag(record: Item, request: Item, keys: Sequence[str]) -> str | None:
    holders = (record, record.get("metadata") or {}, request.get("metadata") or {})
    found = (holder.get(key) for holder in holders for key in keys)
    return next((str(value) for value in found if isinstance(value, str | int)), None)
