"""Sentences as unit vectors, from MiniLM on this machine or from a litellm model.

Paid vectors are kept in the study, so that none is bought twice.
"""

import os
import re
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from colosseum.analyses.stored import Study, library
from colosseum.concurrency import wait_for
from colosseum.errors import InputError, WorkError
from colosseum.files.digest import digest
from colosseum.files.documents import validate
from colosseum.llm.cache import open_private
from colosseum.llm.client import BudgetSpent, Client
from colosseum.llm.model import CallFailed, Stop
from colosseum.llm.settings import ModelSettings
from colosseum.results.folder import Folder

MINILM = "Xenova/all-MiniLM-L6-v2"
_BATCH, _LONGEST = 64, 256

Vectors = NDArray[np.float32]


class Embedder(Protocol):
    name: str

    def vectors(self, texts: Sequence[str]) -> Vectors: ...


def choose_embedder(
    study: Study, given: Mapping[str, Any], budget_usd: float | None, say: Callable[[str], None]
) -> Embedder:
    """`given` holds model settings, whose name may also be a folder."""
    settings = validate(ModelSettings, given, "embedder")
    if settings.name in (None, MINILM) and not settings.api_base:
        return OnnxEmbedder(None, say, may_download=settings.name == MINILM)
    if settings.name is None:
        raise InputError("embedder.api_base is set, so name its model with --embedder NAME")
    path = Path(settings.name)
    if not settings.api_base and (path.is_dir() or path.is_absolute() or settings.name[0] == "."):
        return OnnxEmbedder(path, say)
    return PaidEmbedder(settings, study.folder, budget_usd)


def embed(embedder: Embedder, texts: Sequence[str]) -> Vectors:
    """A unit vector for each text. One that is repeated is embedded once."""
    places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
    return unit(embedder.vectors(list(places)))[[places[text] for text in texts]]


def unit(vectors: Vectors) -> Vectors:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), dtype=np.float32)


class OnnxEmbedder:
    """The mean of a sentence encoder's token vectors."""

    def __init__(
        self, folder: Path | None, say: Callable[[str], None], may_download: bool = False
    ) -> None:
        self.name = MINILM if folder is None else folder.resolve().name
        self._folder, self._say, self._may_download = folder, say, may_download

    def _file(self, *names: str) -> str:
        if self._folder is not None:
            for name in names:
                if (self._folder / name).is_file():
                    return str(self._folder / name)
            raise InputError(f"{self._folder}: has no {' or '.join(names)}; give a model's folder")
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        hub = library("huggingface_hub")
        if isinstance(cached := hub.try_to_load_from_cache(MINILM, names[0]), str):
            return cached
        if not self._may_download:
            raise InputError(
                f"the default embedder is not on this machine; give --embedder {MINILM} to "
                "download it from Hugging Face (90 MB, once), or name a folder or a litellm model"
            )
        self._say(f"Downloading {names[0]} of {MINILM} from Hugging Face (90 MB in all, once).")
        try:
            return str(hub.hf_hub_download(MINILM, names[0]))
        except Exception as error:
            raise WorkError(
                f"{MINILM} could not be downloaded ({type(error).__name__}); give --embedder a "
                "folder with its tokenizer.json and model.onnx, or a litellm model"
            ) from None

    def _load(self) -> tuple[Any, Any]:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        runtime, tokenizers = library("onnxruntime"), library("tokenizers")
        words, weights = self._file("tokenizer.json"), self._file("onnx/model.onnx", "model.onnx")
        try:
            tokenizer = tokenizers.Tokenizer.from_file(words)
            session = runtime.InferenceSession(weights, providers=["CPUExecutionProvider"])
        # Both libraries raise plain exceptions for a damaged file.
        except Exception as error:
            raise InputError(
                f"{Path(words).parent}: not a sentence encoder in ONNX ({str(error)[:200]}); "
                "download it again"
            ) from None
        tokenizer.enable_truncation(_LONGEST)
        tokenizer.enable_padding()
        return tokenizer, session

    def vectors(self, texts: Sequence[str]) -> Vectors:
        tokenizer, session = self._load()
        # Texts of like length need little padding.
        order = sorted(range(len(texts)), key=lambda place: len(texts[place]))
        parts = []
        for start in range(0, len(order), _BATCH):
            coded = tokenizer.encode_batch([texts[i] for i in order[start : start + _BATCH]])
            mask = np.array([each.attention_mask for each in coded], np.int64)
            inputs = {
                "input_ids": np.array([each.ids for each in coded], np.int64),
                "attention_mask": mask,
                "token_type_ids": np.zeros_like(mask),
            }
            wanted = {each.name for each in session.get_inputs()}
            tokens = session.run(None, {k: v for k, v in inputs.items() if k in wanted})[0]
            if tokens.ndim == 3:
                tokens = (tokens * mask[..., None]).sum(axis=1) / mask.sum(axis=1, keepdims=True)
            parts.append(tokens.astype(np.float32))
        return np.vstack(parts)[np.argsort(order)]


_PAID_BATCH = 96
"""The most that Cohere takes at once. Other providers take more."""
_PAID_LONGEST = 2000
"""Characters of a sentence that are sent. Plans with no punctuation can exceed a model's limit."""


class PaidEmbedder:
    def __init__(self, settings: ModelSettings, folder: Folder, budget_usd: float | None) -> None:
        self.name = settings.require_name()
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
            for start in range(0, len(missing), _PAID_BATCH):
                batch = missing[start : start + _PAID_BATCH]
                keep = partial(self._keep, store, [key for _, key in batch])
                try:
                    await client.embed(
                        self._settings, [text[:_PAID_LONGEST] for text, _ in batch], keep
                    )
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
