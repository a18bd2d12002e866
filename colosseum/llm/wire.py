"""What litellm really sent and received in one call. Its translations lose parts of both."""

import contextlib
import json
import re
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from typing import Any

from colosseum.llm.providers import load_litellm

_PROMPT = ("messages", "input", "contents", "tools", "response_format")
_SPELLINGS = {
    "temperature": "temperature",
    "top_p": "top_?p|^p$",
    "seed": "seed",
    "reasoning_effort": "think|reason|effort",
}


class Wire:
    def __init__(self) -> None:
        self._sent: dict[str, Any] | None = None
        self.received: dict[str, Any] = {}
        """The reply in the provider's own format, if litellm showed it."""

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        """Hear of the calls that this task makes inside the block."""
        load_litellm().logging_callback_manager.add_litellm_input_callback(_listener())
        token = _WIRE.set(self)
        try:
            yield
        finally:
            _WIRE.reset(token)

    def sending(self, body: object) -> None:
        if isinstance(body, dict) and body:
            self._sent = body | (body.get("extra_body") or {})

    def receiving(self, body: object) -> None:
        if isinstance(body, str):
            with contextlib.suppress(ValueError, RecursionError):
                body = json.loads(body)
        if isinstance(body, dict) and not self.received:
            self.received = body

    def dropped(self, given: Mapping[str, Any], extra: Mapping[str, Any]) -> list[str]:
        """The settings that litellm left out of the request without a word."""
        if self._sent is None:
            return []
        sent = dict(leaves({k: v for k, v in self._sent.items() if k not in _PROMPT}))
        names = {name for path in sent for name in path}
        lost = [
            name
            for name, spelling in _SPELLINGS.items()
            # Some providers are told not to reason by being told nothing.
            if given.get(name) not in (None, "none", "disable")
            and not any(re.search(spelling, each, re.IGNORECASE) for each in names)
        ]
        changed = (path for path, value in leaves(extra) if sent.get(path) != value)
        return [*lost, *(".".join(("extra", *path)) for path in changed)]


def leaves(fields: Mapping[str, Any]) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each value of nested mappings, with the keys that lead to it."""
    for name, value in fields.items():
        if isinstance(value, Mapping):
            yield from (((name, *path), leaf) for path, leaf in leaves(value))
        else:
            yield (name,), value


_WIRE: ContextVar[Wire | None] = ContextVar("wire", default=None)


@cache
def _listener() -> Any:
    """litellm's documented callback, which only reads. Its Responses bridge skips `logger_fn`."""

    class Listener(import_module("litellm.integrations.custom_logger").CustomLogger):  # type: ignore[misc]
        def log_pre_api_call(self, model: str, messages: object, kwargs: dict[str, Any]) -> None:
            if wire := _WIRE.get():
                wire.sending((kwargs.get("additional_args") or {}).get("complete_input_dict"))

        def log_post_api_call(self, kwargs: dict[str, Any], *_: object, **__: object) -> None:
            if wire := _WIRE.get():
                wire.receiving(kwargs.get("original_response"))

    return Listener()
