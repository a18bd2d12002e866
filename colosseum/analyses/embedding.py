"""Sentences as unit vectors, from an embedding model that litellm can call.

Paid vectors are kept in the study, so that none is bought twice.
"""

import os
import re
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from colosseum.concurrency import wait_for
from colosseum.errors import InputError, WorkError
from colosseum.files.digest import digest
from colosseum.files.documents import validate
from colosseum.llm.cache import open_private
from colosseum.llm.client import BudgetSpent, Client
from colosseum.llm.model import CallFailed, Stop
from colosseum.llm.settings import ModelSettings
from colosseum.results.folder import Folder

Vectors = NDArray[np.float32]


def unit(vectors: Vectors) -> Vectors:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), dtype=np.float32)


_BATCH = 96
"""The most that Cohere takes at once. Other providers take more."""
_LONGEST = 2000
"""Characters of a sentence that are sent. Plans with no punctuation can exceed a model's limit."""


class Embedder:
    def __init__(self, folder: Folder, given: Mapping[str, Any], budget_usd: float | None) -> None:
        """`given` holds the model's settings. It has no default, since results depend on it."""
        settings = validate(ModelSettings, given, "embedder")
        if settings.name is None:
            raise InputError("name an embedder, as in --embedder openai/text-embedding-3-large")
        self.name = settings.name
        self._settings, self._folder, self._budget_usd = settings, folder, budget_usd
        self._store = folder.home / "vectors.sqlite"

    def vectors(self, texts: Sequence[str]) -> NDArray[np.float32]:
        keys = {text: digest(f"{self.name}\n{text}") for text in texts}
        try:
            os.close(open_private(self._store, os.O_RDWR | os.O_CREAT))
            # In a notebook, `wait_for` works on another thread while this one waits.
            with closing(sqlite3.connect(self._store, check_same_thread=False)) as store:
                store.execute("CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, vector)")
                # A store that cannot be written must fail before anything is paid for.
                store.execute("PRAGMA user_version = 1")
                held = {key for (key,) in store.execute("SELECT key FROM vectors")}
                if missing := [(text, key) for text, key in keys.items() if key not in held]:
                    wait_for(self._buy(store, missing))
                query = "SELECT vector FROM vectors WHERE key = ?"
                blobs = [store.execute(query, (keys[text],)).fetchone()[0] for text in texts]
        except (sqlite3.Error, OSError) as error:
            raise WorkError(
                f"{self._store}: cannot hold embeddings ({error}); free some space, or move the "
                "file away if it is damaged"
            ) from None
        if len(set(map(len, blobs))) > 1:
            raise InputError(
                f"{self._store}: the vectors of {self.name} differ in length, so two models have "
                "had that name; move the file away"
            )
        return np.frombuffer(b"".join(blobs), "<f4").reshape(len(texts), -1)

    async def _buy(self, store: sqlite3.Connection, missing: list[tuple[str, str]]) -> None:
        """`missing` holds each text with its key."""
        async with Client(self._folder.calls_path, self._budget_usd) as client:
            for start in range(0, len(missing), _BATCH):
                batch = missing[start : start + _BATCH]
                keep = partial(self._keep, store, [key for _, key in batch])
                try:
                    await client.embed(self._settings, [text[:_LONGEST] for text, _ in batch], keep)
                except BudgetSpent:
                    raise
                except (CallFailed, Stop) as error:
                    why = re.sub(r"\bmodel\.(?=name|api_)", "embedder.", str(error))
                    raise WorkError(f"{why}. The embeddings bought so far are kept") from None

    def _keep(self, store: sqlite3.Connection, keys: list[str], data: list[Any]) -> None:
        try:
            rows = [item["embedding"] for item in sorted(data, key=lambda item: item["index"])]
            vectors = np.array(rows, "<f4")
        except (KeyError, TypeError, ValueError):
            vectors = np.empty(0, "<f4")
        whole = vectors.ndim == 2 and len(vectors) == len(keys)
        if not (whole and np.isfinite(vectors).all() and vectors.any(axis=1).all()):
            raise WorkError(f"{self.name} did not give a vector for each sentence; name another")
        with store:
            blobs = (vector.tobytes() for vector in vectors)
            store.executemany("INSERT INTO vectors VALUES (?, ?)", zip(keys, blobs, strict=True))


def embed(embedder: Embedder, texts: Sequence[str]) -> Vectors:
    """A unit vector for each text. One that is repeated is embedded once."""
    places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
    return unit(embedder.vectors(list(places)))[[places[text] for text in texts]]
