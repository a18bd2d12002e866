"""Embeddings from a litellm model, kept in the study so that none is bought twice."""

import sqlite3
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from colosseum.errors import InputError, WorkError
from colosseum.files.digest import digest
from colosseum.llm.budget import BudgetSpent
from colosseum.llm.catalog import load_litellm, price, route
from colosseum.llm.endpoint import FIRST_CONTACT_RETRIES, LONGEST_WAIT
from colosseum.llm.failures import describe
from colosseum.llm.settings import ModelSettings
from colosseum.llm.transport import Request, client_with_query, litellm_arguments, secrets_in

_BATCH = 96
"""The most that Cohere takes at once. Other providers take more."""
_LONGEST = 2000
"""Characters of a sentence that are sent. Plans with no punctuation can exceed a model's limit."""
_PASSING = ("rate_limit", "timeout", "connection", "server", "unreachable")


class PaidEmbedder:
    def __init__(self, settings: ModelSettings, store: Path, budget_usd: float | None) -> None:
        self.name = settings.require_name()
        self._settings, self._store, self._budget_usd = settings, store, budget_usd

    def vectors(self, texts: Sequence[str]) -> NDArray[np.float32]:
        keys = {text: digest(f"{self.name}\n{text}") for text in texts}
        try:
            with closing(sqlite3.connect(self._store)) as store:
                store.execute("CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, vector)")
                # A store that cannot be written must fail before anything is paid for.
                store.execute("PRAGMA user_version = 1")
                held = {key for (key,) in store.execute("SELECT key FROM vectors")}
                missing = [text for text, key in keys.items() if key not in held]
                self._check_budget(missing)
                for start in range(0, len(missing), _BATCH):
                    batch = missing[start : start + _BATCH]
                    rows = zip(map(keys.get, batch), self._buy(batch), strict=True)
                    with store:
                        store.executemany("INSERT INTO vectors VALUES (?, ?)", rows)
                query = "SELECT vector FROM vectors WHERE key = ?"
                blobs = [store.execute(query, (keys[text],)).fetchone()[0] for text in texts]
        except sqlite3.Error as error:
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

    def _check_budget(self, texts: Sequence[str]) -> None:
        if self._budget_usd is None or not texts:
            return
        if (rates := price(self._settings.model_copy(update={"output_price": 0.0}))) is None:
            raise InputError(
                f"a budget needs the price of {self.name}, which is not listed; set "
                "embedder.input_price, in US dollars per million tokens"
            )
        cost = rates.of(sum(len(text[:_LONGEST].encode()) for text in texts) / 2, 0)
        if cost > self._budget_usd:
            raise BudgetSpent(
                f"embedding {len(texts):,} sentences could cost ${cost:.4f}, which is over the "
                f"budget of ${self._budget_usd:g}; raise budget_usd"
            )

    def _buy(self, texts: list[str]) -> list[bytes]:
        data = self._ask([text[:_LONGEST] for text in texts])
        try:
            rows = [item["embedding"] for item in sorted(data, key=lambda item: item["index"])]
            vectors = np.array(rows, "<f4")
        except (KeyError, TypeError, ValueError):
            vectors = np.empty(0, "<f4")
        whole = vectors.ndim == 2 and len(vectors) == len(texts)
        if not (whole and np.isfinite(vectors).all() and vectors.any(axis=1).all()):
            raise WorkError(f"{self.name} did not give a vector for each sentence; name another")
        return [vector.tobytes() for vector in vectors]

    def _ask(self, texts: list[str]) -> Any:
        settings, retries = self._settings, 0
        request = Request(
            model=route(settings),
            api_base=settings.api_base,
            api_key=settings.key(),
            timeout=settings.timeout,
            body={"input": texts},
        )
        while True:
            try:
                with ExitStack() as stack:
                    arguments = litellm_arguments(request)
                    if client := client_with_query("OpenAI", request, arguments):
                        arguments["client"] = stack.enter_context(client)
                    return load_litellm().embedding(**arguments).data
            except Exception as error:
                failure = describe(error, secrets_in(request))
            cause, wait = failure["error"], failure["retry_after"] or 0
            most = min(settings.retries, FIRST_CONTACT_RETRIES)
            most = most if cause == "unreachable" else settings.retries
            if cause not in _PASSING or retries >= most or wait > LONGEST_WAIT:
                raise WorkError(
                    f"{self.name} gave no embeddings ({cause}: {failure['detail']}); those bought "
                    "so far are kept, so check the embedder's settings and run this again"
                )
            time.sleep(max(settings.backoff * 2 ** min(retries, 5), wait))
            retries += 1
