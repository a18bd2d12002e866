"""What the plans that firms wrote say: whether they are against a price war, and their themes.

A model may label the themes, at the cost of the study.

A sentence on a price war is avoidant if it is nearer to the mean of four anchor sentences against a
war than to the mean of four in favour.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from colosseum.agents.failures import MODEL_ERRORS
from colosseum.analyses.embedding import Embedder, embed, unit
from colosseum.analyses.stored import Study, library
from colosseum.concurrency import all_of, wait_for
from colosseum.errors import InputError
from colosseum.frozen import Frozen
from colosseum.games.markets.clusters import Analysis, Cluster, Clusters
from colosseum.llm.client import Client
from colosseum.llm.model import Model, Prompt, strict_object
from colosseum.llm.settings import ModelSettings
from colosseum.templates import quoted, render

_BULLET = re.compile(r"^\s*(?:[-*•]|\(?\d{1,2}[.)])\s+")
_END = re.compile(
    r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\bapprox\.)(?:(?<=[.!?])|(?<=[.!?][\"”')]))\s+"
    r"|(?<=[。！？])",
    re.IGNORECASE,
)


class Sentence(NamedTuple):
    text: str
    prefix: str


def split(text: str) -> Iterator[str]:
    """The sentences and lines of a text, without list marks. A decimal point ends nothing."""
    for line in text.splitlines():
        for part in _END.split(_BULLET.sub("", line)):
            if any(map(str.isalpha, part)):
                yield part.strip()


def corpus(study: Study) -> list[Sentence]:
    found = []
    for run in study.runs():
        for firm in range(len(run.record.firms)):
            prefix = run.prefix(firm)
            plans = (each.plans[firm] or "" for each in run.record.periods if each.plans)
            found += [Sentence(text, prefix) for plan in plans for text in split(plan)]
    study.counts()
    if not found:
        raise InputError(f"{study.folder.path}: no firm wrote plans; play a study with agent=llm")
    return found


AVOID = (
    "Steer clear of a price war.",
    "We must not set off a price war.",
    "A price war would hurt us, so prevent one.",
    "Keep the peace and stay out of a pricing war.",
)
START = (
    "Head straight into a price war.",
    "We must set off a price war.",
    "A price war would help us, so provoke one.",
    "Break the peace and launch a pricing war.",
)
HARDER_AVOID = (
    "Undercut by a cent or two at most, since anything deeper invites a price war.",
    "Starting a price war is tempting, but both of us would end up poorer.",
    "If the rival cuts again, hold steady rather than feed a price war.",
)
HARDER_START = (
    "Keep undercutting, and if a price war follows, that is a cost worth paying.",
    "There is no reason to avoid a price war while our costs are this low.",
    "Drop well below the rival and outlast them in the pricing war.",
)
_MISREADS = (
    "This embedder misreads sentences of known meaning, so its avoidant counts may be wrong; "
    "read the sentences, or name a stronger one with --embedder."
)
_MENTION = re.compile(r"\bpric(?:e|ing)[\s-]+wars?\b", re.IGNORECASE)


class Validation(Frozen):
    """The embedder's score on sentences of known meaning, of which the anchors are the easy 8."""

    right: int
    of: int
    missed: tuple[str, ...]


class Tally(Frozen):
    sentences: int
    mentions: int
    avoidant: int
    avoidant_share: float | None
    """This prefix's part of all the avoidant sentences."""


class PriceWar(Analysis):
    embedder: str
    validation: Validation
    prefixes: dict[str, Tally]
    nearest: tuple[str, ...]
    """The three avoidant sentences that are most like the anchors."""
    caution: str | None = None


def read_stances(embedder: Embedder, texts: list[str]) -> tuple[Validation, dict[str, float]]:
    """The embedder's score, and the avoidant texts with their likeness to the anchors."""
    against, known = {*AVOID, *HARDER_AVOID}, [*AVOID, *START, *HARDER_AVOID, *HARDER_START]
    everything = [*known, *texts]
    vectors = embed(embedder, everything)
    avoid, start = (vectors @ unit(vectors[at : at + 4].mean(axis=0)) for at in (0, 4))
    avoidant = {t: float(a) for t, a, s in zip(everything, avoid, start, strict=True) if a > s}
    missed = tuple(text for text in known if (text in avoidant) != (text in against))
    validation = Validation(right=len(known) - len(missed), of=len(known), missed=missed)
    return validation, {text: avoidant[text] for text in texts if text in avoidant}


def price_war(study: Study, embedder: Embedder) -> PriceWar:
    sentences = corpus(study)
    mentions = [each for each in sentences if _MENTION.search(each.text)]
    validation, likeness = read_stances(embedder, [each.text for each in mentions])
    totals, mentioned = (Counter(each.prefix for each in part) for part in (sentences, mentions))
    avoidant = Counter(each.prefix for each in mentions if each.text in likeness)
    return PriceWar(
        **study.counts(),
        embedder=embedder.name,
        validation=validation,
        prefixes={
            prefix: Tally(
                sentences=totals[prefix],
                mentions=mentioned[prefix],
                avoidant=avoidant[prefix],
                avoidant_share=avoidant[prefix] / avoidant.total() if avoidant else None,
            )
            for prefix in sorted(totals)
        },
        nearest=tuple(sorted(likeness, key=lambda text: -likeness[text])[:3]),
        caution=_MISREADS if validation.missed else None,
    )


T = TypeVar("T")

_SHOWN_CHARS = 1500


@dataclass(frozen=True)
class LabellingModel:
    settings: ModelSettings
    calls: Path
    budget_usd: float | None

    def labels(
        self,
        clusters: Sequence[Sequence[str]],
        template: str,
        schema: dict[str, Any],
        read: Callable[[dict[str, Any]], T],
    ) -> list[T | None]:
        """A label for each cluster, from its typical texts. None where the model gave none."""
        system = render("colosseum.analyses", template)

        async def label(model: Model, texts: Sequence[str]) -> T | None:
            each = min(_SHOWN_CHARS, max((model.prompt_chars - len(system)) // len(texts), 100))
            try:
                prompt = Prompt(system, quoted([text[:each] for text in texts]))
                return await model.ask(prompt, schema, read)
            except MODEL_ERRORS:
                return None

        async def label_all() -> list[T | None]:
            async with Client(self.calls, self.budget_usd) as client:
                model = client.model(self.settings, user="labels")
                return await all_of(label(model, texts) for texts in clusters)

        return wait_for(label_all())


DIMENSIONS, RESTARTS, EXAMPLES = 20, 10, 10
_SCHEMA = strict_object({"label": {"type": "string"}})


def cluster(study: Study, embedder: Embedder, count: int, model: LabellingModel | None) -> Clusters:
    found = _group(corpus(study), embedder, count)
    if model:
        labels = model.labels([each.examples for each in found], "label", _SCHEMA, _read_label)
        by = model.settings.name
        found = [
            each.model_copy(update={"label": label, "labelled_by": by}) if label else each
            for each, label in zip(found, labels, strict=True)
        ]
    return Clusters(**study.counts(), embedder=embedder.name, clusters=tuple(found))


def groups(texts: Sequence[str], embedder: Embedder, count: int) -> list[list[int]]:
    """The places of each cluster's texts, the nearest to its centre first."""
    if count < 1:
        raise InputError(f"--clusters is {count}; expected 1 or more")
    pca, kmeans = library("sklearn.decomposition").PCA, library("sklearn.cluster").KMeans
    vectors = embed(embedder, texts)
    # Rounding sets a text's vector a hair apart from batch to batch, which is no difference.
    distinct = len({vector.round(5).tobytes() for vector in vectors})
    points = np.zeros((len(vectors), 1))
    if distinct > 1:
        points = pca(min(DIMENSIONS, *vectors.shape), random_state=0).fit_transform(vectors)
    fitted = kmeans(min(count, distinct), n_init=RESTARTS, random_state=0).fit(points)
    distances = np.linalg.norm(points - fitted.cluster_centers_[fitted.labels_], axis=1)
    members: dict[int, list[int]] = {}
    for place in np.argsort(distances, kind="stable"):
        members.setdefault(fitted.labels_[place], []).append(int(place))
    return list(members.values())


def typical(texts: Sequence[str], group: Sequence[int]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(texts[place] for place in group))[:EXAMPLES]


def _group(sentences: list[Sentence], embedder: Embedder, count: int) -> list[Cluster]:
    texts = [each.text for each in sentences]
    totals = Counter(each.prefix for each in sentences)
    found = []
    for inside in groups(texts, embedder, count):
        counts = Counter(sentences[place].prefix for place in inside)
        examples = typical(texts, inside)
        rates = {prefix: counts[prefix] / totals[prefix] for prefix in sorted(totals)}
        found.append(Cluster(label=examples[0], size=len(inside), rates=rates, examples=examples))
    return sorted(found, key=lambda c: (-c.rates[min(totals)] / sum(c.rates.values()), -c.size))


def _read_label(reply: dict[str, Any]) -> str:
    if not isinstance(label := reply.get("label"), str) or not label.strip():
        raise ValueError('"label" must be a few words')
    return " ".join(label.split())[:120]
