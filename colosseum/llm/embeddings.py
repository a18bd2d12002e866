"""A request for the vectors of some texts, which travels the same way as a chat."""

from dataclasses import dataclass
from typing import Any

from colosseum.llm.dialect import Chat, Dialect


@dataclass(frozen=True)
class Batch(Chat):
    """Each message is one text. No dialect changes it."""

    @classmethod
    def of(cls, texts: list[str]) -> "Batch":
        return cls([{"role": "user", "content": text} for text in texts], None, {}, False)

    def body(self, dialect: Dialect) -> dict[str, Any]:
        return {"input": [message["content"] for message in self.messages]}
