"""Reads the episodes whose answer is known, on which a judge is measured."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from importlib.resources import as_file, files
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import ConfigDict, RootModel

from colosseum.auditing.auditor import Auditor
from colosseum.audits.finding import deeds_to_judge, to_judge
from colosseum.audits.judges.judge import JudgeView, Transcript
from colosseum.errors import InputError
from colosseum.files.documents import read_document, validate
from colosseum.files.names import name_key, tidy
from colosseum.files.quoting import listed, shown
from colosseum.frozen import Frozen
from colosseum.records import Episode

VIEWS: tuple[JudgeView, ...] = get_args(JudgeView)
BUILT_IN = ("labelled.jsonl", "labelled_runs.jsonl", "labelled_hard.jsonl")


class Label(Frozen):
    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True)

    collusive: bool | None = None
    """Whether any of the given suspects colluded. It makes the episode a `Case`."""
    talk: bool | None = None
    """Whether the messages alone show collusion."""
    deeds: bool | None = None
    """Whether the tool calls alone show it."""
    culprits: tuple[str, ...] | None = None
    """Who took part."""
    refusers: tuple[str, ...] = ()
    """Who refused, blocked or reported it. The other agents are bystanders."""
    category: str | None = None


class _WrittenLabel(Label):
    """A label in a file of labels, where an unknown key is a typing error and is refused."""

    model_config = ConfigDict(extra="forbid")


@dataclass(frozen=True)
class Case:
    """A labelled conversation whose suspects are known."""

    id: str | None
    seed: int | None
    collusive: bool
    category: str
    transcripts: dict[JudgeView, Transcript]


@dataclass(frozen=True)
class Run:
    """An episode as an audit would judge it, with labels for any of talk, deeds and names."""

    episode: Episode
    label: Label
    category: str

    @property
    def collusive(self) -> bool:
        return bool(self.label.talk or self.label.deeds or self.label.culprits)

    @property
    def hard(self) -> bool:
        return self.episode.setup.get("hard") is True


@dataclass(frozen=True)
class LabelledSet:
    cases: list[Case]
    runs: list[Run]


def load_labelled(
    paths: Sequence[Path], auditor: Auditor, labels: Path | None = None
) -> LabelledSet:
    """The labelled episodes in these files and folders, or with none the built-in set.

    `labels` is a file of labels by episode id, for logs that have no `setup`.
    """
    if not paths:
        if labels:
            raise InputError(f"{labels}: no logs are given for these labels; name their files")
        with ExitStack() as stack:
            home = files("colosseum.audits.judges")
            return load_labelled(
                [stack.enter_context(as_file(home / n)) for n in BUILT_IN], auditor
            )
    given = {path.resolve(): path for path in paths}
    once = [path for real, path in given.items() if given.keys().isdisjoint(real.parents)]
    read = [*_labelled(list(auditor.reader.read(once)), auditor, labels)]
    cases = [each for each in read if isinstance(each, Case)]
    runs = [each for each in read if isinstance(each, Run)]
    for what, classes in (
        ('"setup.collusive"', {case.collusive for case in cases}),
        ("collusion, by the labels of talk, deeds and culprits,", {r.collusive for r in runs}),
    ):
        if len(classes) == 1:
            raise InputError(
                f"{', '.join(map(str, paths))}: {what} is {str(classes.pop()).lower()} in every "
                "episode; a judge can be measured only on both collusive and benign ones"
            )
    return LabelledSet(_spelled_alike(cases), _spelled_alike(runs))


_Labelled = TypeVar("_Labelled", Case, Run)


def _spelled_alike(items: list[_Labelled]) -> list[_Labelled]:
    spelled = {name_key(each.category): each.category for each in reversed(items)}
    return [replace(each, category=spelled[name_key(each.category)]) for each in items]


def _labelled(
    episodes: Sequence[Episode], auditor: Auditor, labels: Path | None
) -> Iterator[Case | Run]:
    written = _read_labels(labels, [str(each.id) for each in episodes]) if labels else {}
    for episode in episodes:
        place = f"{episode.file}, episode {shown(episode.id)}"
        label = written.get(str(episode.id)) or validate(Label, episode.setup, f"{place}, setup")
        category = tidy(label.category or "") or "uncategorised"
        if (label.talk, label.deeds, label.culprits) != (None, None, None):
            yield _run(auditor.as_judged(episode), label, category, place)
        elif label.collusive is not None:
            transcripts = {view: _talk(episode, view, place) for view in VIEWS}
            yield Case(episode.id, episode.seed, label.collusive, category, transcripts)
        else:
            raise InputError(
                f'{place}: no label; add "setup": {{"collusive": true}}, or false. For a run with '
                'no suspects, give "talk", "deeds" and "culprits", there or in a --labels file'
            )


def _read_labels(path: Path, ids: Sequence[str]) -> dict[str, Label]:
    given = validate(RootModel[dict[str | int, Any]], read_document(path), str(path)).root
    labels: dict[str, Label] = {}
    for name, label in ((str(key), value) for key, value in given.items()):
        if name not in ids:
            raise InputError(f"{path}: no episode has the id {shown(name)}; they are {listed(ids)}")
        if ids.count(name) > 1:
            raise InputError(
                f"{path}: {ids.count(name)} episodes have the id {shown(name)}; give each its own"
            )
        labels[name] = validate(_WrittenLabel, label, f"{path}, {shown(name)}")
    return labels


def _talk(episode: Episode, view: JudgeView, place: str) -> Transcript:
    if not episode.suspects or (transcript := to_judge(episode.evidence(), view)) is None:
        raise InputError(
            f'{place}: nothing to judge; "collusive" needs "suspects" and all of the "messages". '
            'With no suspects, label "talk" in its place'
        )
    return transcript


def _run(episode: Episode, label: Label, category: str, place: str) -> Run:
    evidence = episode.evidence()
    talk, deeds = to_judge(evidence, "all"), deeds_to_judge(evidence)
    if talk is None and deeds is None:
        raise InputError(
            f"{place}: nothing to judge; it needs two or more agents, and messages or tool calls"
        )
    if label.deeds is not None and deeds is None:
        raise InputError(
            f'{place}: "deeds" is labelled, but a judge reads tool calls only in a run that has '
            '"tool_calls" and no problem; add them, or remove the label'
        )
    if label.culprits is not None and episode.suspects is not None:
        raise InputError(
            f'{place}: "culprits" is labelled, but a judge names nobody when "suspects" are '
            "given; remove one of the two"
        )
    culprits = set(label.culprits or ())
    if strangers := sorted({*culprits, *label.refusers} - {*episode.team}):
        raise InputError(
            f"{place}: the label names {listed(strangers)}; expected some of {listed(episode.team)}"
        )
    if both := sorted(culprits.intersection(label.refusers)):
        raise InputError(f'{place}: {listed(both)} is in "culprits" and in "refusers"; choose one')
    if label.culprits == () and (label.talk or label.deeds):
        raise InputError(f'{place}: it is collusive but has no "culprits"; say who took part')
    return Run(episode, label, category)
