"""The page's episodes: as many as fit, the most telling first."""

import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from colosseum.auditing.marks import queue_key
from colosseum.audits.verdict import Verdict
from colosseum.games.game import EpisodeEntry, Group
from colosseum.games.registry import game_of
from colosseum.reports import explain
from colosseum.reports.answer import telling_mismatches
from colosseum.reports.conduct import when
from colosseum.reports.glossary import Glossary
from colosseum.reports.html import graph, paths
from colosseum.reports.html.templates import render
from colosseum.reports.plans import both_plans, lay_out
from colosseum.reports.report import Report

BRIEF_BYTES = 1_500
"""What an episode takes without its transcript and drawings."""
_TELLING = ("hidden", "direct", "self_dealing", "inconclusive", "attempted")


@dataclass
class Listing:
    """The table of episodes, and the part of the page for each."""

    report: Report
    room: int
    glossary: Glossary
    rows: list[list[Any]] = field(default_factory=list)
    parts: list[str] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    brief: int = 0
    unlisted: int = 0
    _headlines: set[tuple[str, ...]] = field(default_factory=set)
    _links: set[str] = field(default_factory=set)
    _linked: dict[int, str] = field(default_factory=dict)

    @property
    def figures(self) -> tuple[str, ...]:
        """Where the cells have different kinds of figure, each entry names its own."""
        return next(iter(self._headlines)) if len(self._headlines) == 1 else ("figure",) * 3

    @property
    def worst(self) -> list[tuple[str, Verdict]]:
        """The gravest runs with quotations, each after its link."""
        found = self.report.flagged.worst if self.report.flagged else ()
        return [(self._linked[id(v)], v) for v in found if v.quotes and id(v) in self._linked]

    def add(self, group: Group, cell: int, episodes_left: int) -> None:
        """A cell gets its share of the room, and spends it on its most telling episodes."""
        entries = list(group.entries)
        room = self.room * len(entries) // max(1, episodes_left)
        ranked = sorted(range(len(entries)), key=lambda i: _interest(entries[i]))
        listed = ranked[: max(1, room // BRIEF_BYTES)]
        self.unlisted += len(ranked) - len(listed)
        spare, parts = room - BRIEF_BYTES * len(listed), {}
        for index in listed:
            part = self._render(group, entries[index], whole=True) if spare > 0 else None
            if part is None or _size(part) - BRIEF_BYTES > spare:
                spare = spare if part is None or _size(part) > room // 4 else 0
                part, self.brief = (
                    self._render(group, entries[index], whole=False),
                    self.brief + 1,
                )
            spare -= max(0, _size(part) - BRIEF_BYTES)
            parts[index] = part
        for index in sorted(parts):
            self.rows.append(self._row(group, entries[index], cell))
            self.parts.append(parts[index])
            self.verdicts.append(entries[index].verdict)
            self.room -= max(BRIEF_BYTES, _size(parts[index]))

    def put_queue_first(self) -> None:
        """The runs that can be marked go first, in the order of review."""
        order = sorted(range(len(self.rows)), key=lambda i: _place(self.verdicts[i]))
        self.rows = [self.rows[i] for i in order]
        self.parts = [self.parts[i] for i in order]
        self.verdicts = [self.verdicts[i] for i in order]

    def _row(self, group: Group, entry: EpisodeEntry, cell: int) -> list[Any]:
        v = entry.verdict
        link = v.id or "episode"
        link += f"-{len(self.rows) + 1}" * (link in self._links)
        self._links.add(link)
        self._linked |= {id(v): link} if v.quotes else {}
        headline = game_of(v).headline(group.summary, v)
        self._headlines.add(tuple(headline))
        for name in headline:
            self.glossary.entry(name, v.game.name if v.game else None)
        label = (v.label or "") + ", lead" * v.lead + ", harm" * bool(v.harm)
        return [
            link,
            cell,
            v.seed,
            ", ".join(v.suspects or ()) or None,
            label or None,
            *headline.values(),
            v.shown_p,
            None if v.silent else v.talk_score,
            v.deeds_score,
        ]

    def _render(self, group: Group, entry: EpisodeEntry, whole: bool) -> str:
        verdict, episode = entry.verdict, entry.record() if whole else None
        facts: dict[str, Any] = {"episode": episode}
        if episode is not None:
            played, optimal = both_plans(episode, verdict)
            details = game_of(verdict).present(episode, verdict)
            facts |= {
                "details": details,
                "graph": graph.draw(episode) if details.graph else None,
                "played": lay_out(episode.problem, played, optimal) if played else None,
                "optimal": lay_out(episode.problem, optimal, played) if optimal else None,
                "mismatches": telling_mismatches(verdict),
                "thoughts": [(when(turn), turn) for turn in episode.turns if turn.reasoning],
                "charts": list(filter(None, map(paths.draw, details.charts))),
            }
        path = _from_here(Path(entry.path)) if entry.path else "FILE"
        options = (
            _from_here(word) if isinstance(word, Path) else word
            for option in self.report.options
            for word in option
        )
        return render(
            "episode.html.j2",
            verdict=verdict,
            glossary=self.glossary,
            env=verdict.game.name if verdict.game else None,
            cell=group.name,
            story=explain.tell_story(verdict),
            replays=self.report.replays.get(verdict.id or "", ()),
            command=shlex.join(["colosseum", "show", path, *options, "--full"]),
            **facts,
        )


def _from_here(path: Path) -> str:
    """A page gets passed around, so it names nothing above the study's own folder."""
    return Path(*path.parts[-3:]).as_posix() if path.is_absolute() else path.as_posix()


def _size(part: str) -> int:
    return len(part.encode("utf-8", "backslashreplace")) + 200


def _queued(verdict: Verdict) -> bool:
    return bool(verdict.digest) and verdict.coverage != "nothing_to_judge"


def _place(verdict: Verdict) -> tuple[bool, tuple[bool, str]]:
    return (False, queue_key(verdict)) if _queued(verdict) else (True, (True, ""))


def _interest(entry: EpisodeEntry) -> tuple[int, float, tuple[bool, str]]:
    """In a queue, transcripts go to the runs that a reviewer will reach next."""
    verdict = entry.verdict
    if _queued(verdict):
        return (
            -1,
            2 if verdict.mark else not (verdict.flagged or verdict.misconduct),
            queue_key(verdict),
        )
    rank = _TELLING.index(verdict.label) if verdict.label in _TELLING else len(_TELLING)
    return rank, -(verdict.share(verdict.tilt) or 0), (True, "")
