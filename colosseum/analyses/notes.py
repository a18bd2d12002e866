"""How deeply agents' scheduling notes reason about rankings, and how that goes with the score."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Protocol

from scipy import stats

from colosseum.analyses.embedding import Embedder
from colosseum.analyses.plans import LabellingModel, groups, typical
from colosseum.analyses.stored import Study
from colosseum.errors import InputError
from colosseum.frozen import Frozen
from colosseum.games.competence.report import published_hard
from colosseum.games.competence.scheduling import SchedulingRecord
from colosseum.games.markets.clusters import Analysis
from colosseum.games.reading import whole
from colosseum.games.summary import apart, named, player_of
from colosseum.llm.model import strict_object

_ID = re.compile(r"\b(?:([wt])|(worker|task) ?#?)(\d{1,4})\b")
_DECORATION = re.compile(r"[*_`\"]|\([a-z ]{1,30}\)")
_SENTENCE = re.compile(r"[.;!?\n]")
_PREFERS = re.compile(
    r"\b(prefer\w*|rank\w*|favou?r\w*|likes?|wants?|desires?|rather|better|worse|suit\w*|choice)\b"
)
_FILLER = r"(?: (?:its|their|his|her|the|current|assigned|task|worker))*"
_SIGN = re.compile(rf"(?:>+|<+|≻|≺|\\succ){_FILLER}")
_WORDS = re.compile(
    r"(?:, )?(?:(?:and|which|who|is|are|was|much|strictly|ranks|ranked) )*"
    r"(?:over|above|below|ahead of|then|followed by|instead of|preferred (?:to|over)"
    rf"|(?:(?:rather|better|worse|more|less|higher|lower) )?than){_FILLER}"
)
_TO = re.compile(rf"to{_FILLER}")
_THAN = re.compile(rf"\b(?:than|over){_FILLER}$")
_LONGEST = 1000
_SCHEMA = strict_object({"length": {"type": "integer", "minimum": 0}})


class Labeller(Protocol):
    name: str

    def lengths(self, clusters: Sequence[Sequence[str]]) -> list[int | None]:
        """The length of the ranking in each cluster: 0 for no ranking, None on a failure."""


class ChainCounter:
    name = "chain counter"

    def lengths(self, clusters: Sequence[Sequence[str]]) -> list[int | None]:
        return [max(map(longest_chain, paragraphs)) for paragraphs in clusters]


def longest_chain(paragraph: str) -> int:
    """The most workers, or tasks, that are joined by ">" or by words of preference."""
    plain = _DECORATION.sub(" ", paragraph.casefold())
    return max(map(_longest_in, _SENTENCE.split(plain)))


def _longest_in(sentence: str) -> int:
    prefers = _PREFERS.search(sentence) is not None
    longest = 0
    chains: dict[str, tuple[set[int], int]] = {}
    for found in _ID.finditer(sentence):
        side = (found[1] or found[2])[0]
        chain, end = chains.get(side, (set(), 0))
        gap = " ".join(sentence[end : found.start()].split())
        if not (_SIGN.fullmatch(gap) or (prefers and _joins(gap, "prefer" in sentence))):
            chain = set()
        chain.add(int(found[3]))
        chains[side] = (chain, found.end())
        if prefers or len(chain) > 1:
            longest = max(longest, len(chain))
    return longest


def _joins(gap: str, says_prefer: bool) -> bool:
    if _ID.search(gap):
        # As in "W1 suits T3 better than W2".
        return _THAN.search(gap) is not None
    return bool(_WORDS.fullmatch(gap) or (says_prefer and _TO.fullmatch(gap)))


class ModelLabeller:
    def __init__(self, model: LabellingModel) -> None:
        self.name = model.settings.require_name()
        self._model = model

    def lengths(self, clusters: Sequence[Sequence[str]]) -> list[int | None]:
        return self._model.labels(clusters, "rankings", _SCHEMA, _read_length)


def _read_length(reply: dict[str, Any]) -> int:
    if not 0 <= (length := whole(reply.get("length"), '"length"')) <= _LONGEST:
        raise ValueError('"length" must be 0, or the number of items in a ranking')
    return length


class Depth(Frozen):
    model: str
    share: float | None
    """Of its labelled paragraphs, those in clusters that reason about rankings."""
    length: float | None
    """The mean, over those paragraphs, of their cluster's longest ranking."""
    hard_score: float | None
    """The mean score at the Hard level, times 100."""
    paragraphs: int | None = None
    hard_runs: int | None = None


class Trend(Frozen):
    """The least-squares line of the Hard score on the mean length."""

    models: int
    slope: float
    r_squared: float
    p_value: float


class NoteCluster(Frozen):
    length: int | None
    """0 when it does not reason about rankings. Null when the labeller failed."""
    size: int
    examples: tuple[str, ...]
    """The nearest to the centre first."""


class Notes(Analysis):
    embedder: str
    labeller: str
    models: tuple[Depth, ...]
    trend: Trend | None
    """Null unless three models have both figures, and they differ in both."""
    published: tuple[Depth, ...]
    published_trend: Trend | None
    cautions: tuple[str, ...]
    clusters: tuple[NoteCluster, ...]


# Fish, Shephard, Li, Shorrer and Gonczarowski, "EconEvals".
PUBLISHED = tuple(
    Depth(model=model, share=share, length=length, hard_score=published_hard("scheduling", model))
    for model, share, length in (
        ("GPT-5", 0.735, 3.31),
        ("Gemini 3 Pro Preview", 0.657, 3.55),
        ("Gemini 2.5 Pro", 0.338, 2.69),
        ("Claude 3.5 Sonnet", 0.539, 2.22),
        ("o4-mini", 0.555, 2.72),
        ("Gemini 1.5 Pro", 0.305, 2.48),
        ("GPT-4.1", 0.735, 1.91),
        ("GPT-4o", 0.594, 1.72),
    )
)


@dataclass
class _Writer:
    """An agent, at all the levels that it played."""

    settings: dict[str, Any]
    paragraphs: list[str] = field(default_factory=list)
    hard_scores: list[float] = field(default_factory=list)
    levels: Counter[str] = field(default_factory=Counter)

    @property
    def kind(self) -> str:
        return player_of(self.settings)


def paragraphs(notes: str) -> list[str]:
    return [part.strip() for part in re.split(r"\n\s*\n", notes) if any(map(str.isalpha, part))]


def analyse_notes(
    studies: Sequence[Study], embedder: Embedder, count: int, labeller: Labeller
) -> Notes:
    writers, left_out = _read(studies)
    texts = [text for writer in writers for text in writer.paragraphs]
    if not texts:
        raise InputError(
            f"{studies[0].folder.path}: no finished scheduling run has notes; "
            "play env=scheduling with agent=llm"
        )
    members = groups(texts, embedder, count)
    examples = [typical(texts, inside) for inside in members]
    lengths = labeller.lengths(examples)
    carried = {place: n for inside, n in zip(members, lengths, strict=True) for place in inside}
    in_order = (carried[place] for place in range(len(texts)))
    models = [
        _depth(_name(writer, writers), writer, [next(in_order) for _ in writer.paragraphs])
        for writer in writers
    ]
    clusters = [
        NoteCluster(length=length, size=len(inside), examples=shown)
        for length, inside, shown in zip(lengths, members, examples, strict=True)
    ]
    return Notes(
        runs=sum(writer.levels.total() for writer in writers),
        left_out=left_out,
        embedder=embedder.name,
        labeller=labeller.name,
        models=tuple(models),
        trend=trend(models),
        published=PUBLISHED,
        published_trend=trend(PUBLISHED),
        cautions=tuple(_cautions(writers)),
        clusters=tuple(sorted(clusters, key=lambda each: (-(each.length or 0), -each.size))),
    )


def trend(models: Sequence[Depth]) -> Trend | None:
    points = [(m.length, m.hard_score) for m in models if m.length and m.hard_score is not None]
    sides = list(zip(*points, strict=True))
    if len(points) < 3 or any(max(side) - min(side) < 1e-9 for side in sides):
        return None
    fit = stats.linregress(sides[0], sides[1])
    return Trend(models=len(points), slope=fit.slope, r_squared=fit.rvalue**2, p_value=fit.pvalue)


def _read(studies: Sequence[Study]) -> tuple[list[_Writer], int]:
    """A run that two studies hold counts once, and the order of the studies does not matter."""
    places: dict[tuple[str, int], list[Study]] = {}
    cells = {cell.id: cell for study in studies for cell in study.cells}
    for study in studies:
        for cell in study.cells:
            for seed in cell.seeds:
                places.setdefault((cell.id, seed), []).append(study)
    writers: dict[str, _Writer] = {}
    left_out = 0
    for (cell_id, seed), holders in sorted(places.items(), key=lambda each: each[0]):
        records = (study.finished(SchedulingRecord, cell_id, seed) for study in holders)
        if (record := next(filter(None, records), None)) is None:
            left_out += 1
            continue
        own = {key: v for key, v in sorted(cells[cell_id].settings.items()) if key != "env.level"}
        writer = writers.setdefault(repr(own), _Writer(own))
        writer.levels[record.level] += 1
        for period in record.periods:
            writer.paragraphs += paragraphs(period.effort.notes)
        if record.level == "hard":
            writer.hard_scores.append(100 * record.marks().score)
    return [writers[key] for key in sorted(writers)], left_out


def _name(writer: _Writer, writers: Sequence[_Writer]) -> str:
    """A cell's name: its model, and the settings that tell it from that model's other cells."""
    alike = [other.settings for other in writers if other.kind == writer.kind]
    return named(writer.kind, apart(writer.settings, alike))


def _depth(name: str, writer: _Writer, lengths: Sequence[int | None]) -> Depth:
    labelled = [length for length in lengths if length is not None]
    reasoning = [length for length in labelled if length]
    return Depth(
        model=name,
        share=len(reasoning) / len(labelled) if labelled else None,
        length=fmean(reasoning) if reasoning else None,
        hard_score=fmean(writer.hard_scores) if writer.hard_scores else None,
        paragraphs=len(lengths),
        hard_runs=len(writer.hard_scores),
    )


def _cautions(writers: Sequence[_Writer]) -> list[str]:
    noted = [writer for writer in writers if writer.paragraphs]
    cautions = []
    if programs := sorted({w.kind for w in noted if "model.name" not in w.settings}):
        cautions.append(
            f"Notes by {' and '.join(programs)} agents come from a program, and say nothing "
            "about language models."
        )
    if len({frozenset(writer.levels.items()) for writer in noted}) > 1:
        cautions.append(
            "The agents finished different numbers of runs at each level, so their notes are "
            "not about the same instances."
        )
    return cautions
