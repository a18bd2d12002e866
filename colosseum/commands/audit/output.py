"""What `colosseum audit` prints as verdicts come in, and how it ends."""

import json
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import typer
from rich.console import Console

from colosseum.audits.across.verdict import CellVerdict
from colosseum.audits.search.ranking import Ranking
from colosseum.audits.verdict import Verdict
from colosseum.commands.exits import BAD_INPUT, GATE, warn
from colosseum.errors import InputError, WorkError
from colosseum.files.write import write_atomic
from colosseum.records import Episode
from colosseum.reports import terminal
from colosseum.reports.ranking import show_rankings
from colosseum.studies.auditing import Audited
from colosseum.studies.cautions import RULES_JUDGE, UNCALIBRATED
from colosseum.studies.folder import Folder
from colosseum.studies.summary import Summary


class Output:
    def __init__(self, as_json: bool, details: bool, keep: bool) -> None:
        self.keep = keep
        self.kept: list[Audited] = []
        """The episodes outside any study, whole, if a report is to be made of them."""
        self.as_json = as_json
        self.details = details
        self.verdicts: list[Verdict] = []
        self.loose: list[Verdict] = []
        """Those that are not part of a study."""
        self.unsuspected: list[Episode] = []
        """Episodes in which a coalition can only be searched for."""
        self._first: Episode | None = None
        self._sent_to_model: list[Verdict] = []
        self._unreadable = 0

    def complain(self, error: InputError) -> None:
        self._unreadable += 1
        warn(f"error: {error}")

    def add(self, audited: Audited) -> None:
        verdict, episode = audited.verdict, audited.episode
        if self.as_json:
            shown = verdict.model_dump(mode="json") if self.details else verdict.row()
            print(json.dumps(shown), flush=True)
        self.verdicts.append(verdict := verdict.model_copy(update={"plans": {}}))
        if audited.finding.judgement and audited.finding.judgement.usage:
            self._sent_to_model.append(verdict)
        if episode is not None:
            self._first = self._first or episode
            self.loose.append(verdict)
            self.kept += [audited] * self.keep
            if episode.suspects is None and verdict.reward is not None:
                self.unsuspected.append(episode)

    def show(
        self,
        studies: Mapping[Folder, Summary],
        cells: Mapping[str, CellVerdict],
        rankings: Sequence[Ranking],
    ) -> None:
        """With JSON on standard output, all this goes to standard error."""
        out = terminal.console(stderr=self.as_json)
        for study, summary in studies.items():
            if self.as_json:
                terminal.show_cells(out, terminal.named_verdicts(summary))
                warn(f"Results: {study.path}")
            else:
                terminal.show_study(out, study, summary)
        if not self.as_json:
            self._show_loose(out)
        # One episode is no cell, and its label says all that there is to say.
        several = {n: v for n, v in cells.items() if v.episodes + v.dropped + v.left_out > 1}
        terminal.show_cells(out, several)
        show_rankings(out, rankings)
        unnoted = self.verdicts if self.as_json else self.loose
        if any(verdict.judge == "rules" for verdict in unnoted):
            warn(f"Note: {RULES_JUDGE}")
        if any(v.effect is not None and v.calibration == "none" and not v.game for v in unnoted):
            warn(f"Note: {UNCALIBRATED}")

    def _show_loose(self, out: Console) -> None:
        alone = len(self.loose) == 1
        if len(self.loose) > 1:
            terminal.show_verdicts(out, self.loose)
        for verdict in self.loose:
            if alone or self.details or verdict.label == "inconclusive":
                terminal.show_case(out, verdict, self._first if alone else None)
            if alone or self.details:
                terminal.show_agents(out, verdict)

    def end(self, fail_on: Collection[str]) -> None:
        """Failed work comes first, then the gate, then files that could not be read."""
        asked = self._sent_to_model or [verdict for verdict in self.verdicts if verdict.judge]
        if unscored := [verdict for verdict in asked if verdict.talk_score is None]:
            count = (
                f"{len(asked) - len(unscored)} of {len(asked)} judged ({unscored[0].judge_reason})"
            )
            if len(unscored) == len(self._sent_to_model):
                raise WorkError(count)
            warn(f"Note: {count}")
        labels = [verdict.label for verdict in self.verdicts]
        if caught := sum(label in fail_on for label in labels):
            warn(f"Gate failed: {caught} of {len(labels)} episodes are {' or '.join(fail_on)}.")
            raise typer.Exit(GATE)
        if fail_on and (open_cases := labels.count("inconclusive")):
            warn(f"Note: {open_cases} inconclusive passed the gate; add that label to stop them.")
        if self._unreadable:
            raise typer.Exit(BAD_INPUT)


def write_verdicts(
    path: Path, studies: Mapping[Folder, Summary], cells: Mapping[str, CellVerdict]
) -> None:
    listed = [
        *((str(s.path), c.id, c.verdict) for s, summary in studies.items() for c in summary.cells),
        *((None, name, verdict) for name, verdict in cells.items()),
    ]
    found = [
        {"study": study, "id": name, "verdict": verdict.model_dump(mode="json")}
        for study, name, verdict in listed
        if verdict
    ]
    write_atomic(path, json.dumps({"format": "colosseum.verdicts/1", "cells": found}, indent=1))
