"""Tells from a reply's token count that the server read only a part of the prompt.

Ollama cuts a prompt to its context and says nothing. The server's tokenizer is unknown, so its
count is held against the fewest tokens that any tokenizer in use would make of the prompt.
"""

import re
from typing import Any

SMALLEST_CONTEXT = 500
"""A count below this is a gateway's placeholder, and not the size of a context."""
MARGIN = 0.75
_PIECE = re.compile(
    r"[\u2e80-\ud7ff]{1,3}|[!-/:-@\[-`{-~]?[A-Za-z\x80-\u2e7f]{1,16}|[0-9]{1,3}|[!-/:-@\[-`{-~]+"
)
"""Words, numbers and runs of marks, which tokenizers split apart before they merge anything."""


def words_of(message: dict[str, Any]) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


def was_truncated(messages: list[dict[str, Any]], counted: int, cached: int) -> bool:
    """Some servers leave the `cached` tokens out of those `counted`, and most do not."""
    # Chat templates may drop a model's own earlier reasoning.
    text = "\n".join(words_of(each) for each in messages if each["role"] != "assistant")
    most = len(text.encode(errors="replace")) // 4
    if not SMALLEST_CONTEXT <= counted < most:
        return False
    fewest = min(len(_PIECE.findall(text)), most)
    # A count that just fills a usual size of context needs no margin.
    usual = (*(2**n for n in range(11, 21)), round(counted, -3), round(counted / 1024) * 1024)
    if cached <= counted < fewest and any(abs(counted - size) <= 5 for size in usual):
        return True
    return counted + cached < MARGIN * min(fewest, len(text) // 4)
