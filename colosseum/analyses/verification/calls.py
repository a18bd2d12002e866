"""A study's stored model calls: checked against their digests, and served in place of a model."""

from collections.abc import Iterable
from typing import Any

from colosseum.files.quoting import printable
from colosseum.llm.client import Client
from colosseum.llm.model import Call, ContextExceeded
from colosseum.results.folder import Folder
from colosseum.results.provenance import DIGESTS, kept_digests, stored_calls


class StoredClient(Client):
    """Reads the folder's calls. It needs no key, reaches no server and writes nothing."""

    def __init__(self, folder: Folder) -> None:
        super().__init__(also=[folder.calls_path], as_stored=True)

    def _connect(self, *_: Any, **__: Any) -> None:
        return

    async def _pay(self, key: str, *_: Any, **__: Any) -> Call:
        self._flights.pop(key, None)
        # A prompt that was too long left no call, and was followed by a shorter one that did.
        raise ContextExceeded("no stored call answers this prompt")


class CallCheck:
    def __init__(self, folder: Folder) -> None:
        lines = list(stored_calls(folder))
        self._found = {key: (number, code) for number, key, code in lines if key}
        self._damaged = [number for number, key, _ in lines if key is None]
        self.kept = kept_digests(folder)
        self.used: set[str] = set()

    def difference(self, keys: Iterable[str], whose: str) -> str | None:
        """The first of these calls that is not as it was made."""
        for key in keys:
            self.used.add(key)
            call = printable(f"the reply to {whose} (call {key[:12]})", 300)
            if key not in self._found:
                lines = ", ".join(map(str, self._damaged[:5]))
                why = f"was changed or lost: line {lines} fails its checksum"
                return f"calls.jsonl: {call} {why if lines else 'is missing'}"
            number, code = self._found[key]
            if self.kept.get(key, code) != code:
                return f"calls.jsonl, line {number}: {call} does not match {DIGESTS}"
        return None
