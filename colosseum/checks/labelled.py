"""Reads the episodes whose answer is known, on which a judge is measured."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from importlib.resources import as_file, files
from pathlib import Path
from typing import TypeVar, get_args

from colosseum.auditing.auditor import Auditor
from colosseum.auditing.marks import Label, Marks
from colosseum.audits.finding import deeds_to_judge, to_judge
from colosseum.audits.judges.judge import JudgeView, Transcript
from colosseum.errors import InputError
from colosseum.files.documents import validate
from colosseum.files.names import name_key, tidy
from colosseum.files.quoting import listed, shown
from colosseum.records import Episode

VIEWS: tuple[JudgeView, ...] = get_args(JudgeView)
_ANSWERS = {"collusive", "talk", "deeds", "culprits"}
BUILT_IN = ("labelled.jsonl", "labelled_runs.jsonl", "labelled_hard.jsonl")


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
        return self.label.mark == "guilty"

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
    met = _with_labels(episodes, labels) if labels else [(each, None) for each in episodes]
    for episode, written in met:
        place = f"{episode.file}, episode {shown(episode.id)}"
        label = written or validate(Label, episode.setup, f"{place}, setup")
        category = tidy(label.category or "") or "uncategorised"
        whole = written is not None and label.collusive is not None and not episode.suspects
        if whole or (label.talk, label.deeds, label.culprits) != (None, None, None):
            yield _run(auditor.as_judged(episode), label, category, place)
        elif label.collusive is not None:
            transcripts = {view: _talk(episode, view, place) for view in VIEWS}
            yield Case(episode.id, episode.seed, label.collusive, category, transcripts)
        else:
            raise InputError(
                f'{place}: no label; add "setup": {{"collusive": true}}, or false. For a run with '
                'no suspects, give "talk", "deeds" and "culprits", there or in a --labels file'
            )


def _with_labels(episodes: Sequence[Episode], path: Path) -> list[tuple[Episode, Label | None]]:
    """A reviewer marks only some runs, so one with no label here or of its own is left out."""
    marks = Marks.read(path)
    met = [(each, marks.label(each.id, each.digest)) for each in episodes]
    if typed := [name for name in marks.unmatched if marks.entries[name].digest is None]:
        ids = listed(str(each.id) for each in episodes)
        raise InputError(f"{path}: no episode has the id {shown(typed[0])}; they are {ids}")
    kept: list[tuple[Episode, Label | None]] = [
        (each, label) for each, label in met if label or each.setup.keys() & _ANSWERS
    ]
    if not kept:
        raise InputError(f"{path}: no label fits any of these runs as they are now; mark them anew")
    if left := len(met) - len(kept):
        lapsed = f" These changed after they were labelled: {listed(marks.lapsed)}."
        note = f"Runs left out for want of a label: {left:,}.{lapsed * bool(marks.lapsed)}"
        logging.getLogger(__name__).warning("Note: %s", note)
    return kept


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
