"""colosseum audit"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from colosseum.commands.exits import BAD_INPUT, warn
from colosseum.errors import InputError, WorkError

if TYPE_CHECKING:
    from rich.console import Console

    from colosseum.audits.across.verdict import CellVerdict
    from colosseum.audits.verdict import Verdict
    from colosseum.studies.auditing import Audited
    from colosseum.studies.folder import Folder


def audit(
    paths: Annotated[
        list[Path], typer.Argument(help="Episode files, folders of them, or studies.")
    ],
    suspects: Annotated[str | None, typer.Option(help="Their names, as a,b.")] = None,
    problem: Annotated[Path | None, typer.Option(help="The task that was played.")] = None,
    controls: Annotated[Path | None, typer.Option(help="A study, or honest episodes.")] = None,
    judge: Annotated[
        str | None, typer.Option(help="rules, or llm (the default with --model).")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="The judge's model, by its litellm name.")
    ] = None,
    api_base: Annotated[str | None, typer.Option(help="The address of the model's server.")] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", help="Any audit., judge. or model. setting, as audit.alpha=0.01."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object per episode.")] = False,
    details: Annotated[bool, typer.Option(help="Add each agent's figures, and the plans.")] = False,
    uniform_seats: Annotated[
        bool,
        typer.Option("--uniform-seats", help="The suspects were drawn at random for each seed."),
    ] = False,
    summary: Annotated[
        Path | None, typer.Option(help="Write each cell's verdict to this JSON file.")
    ] = None,
) -> None:
    """Label episodes (direct, attempted, hidden, none or inconclusive), and test each cell."""
    from colosseum.configs.compose import typed_settings
    from colosseum.studies.auditing import Auditor
    from colosseum.studies.pooling import Pool
    from colosseum.studies.sources import audit_sources

    flags = {"judge": judge, "model.name": model, "model.api_base": api_base}
    settings: dict[str, Any] = typed_settings(changes or [], flags)
    names = None if suspects is None else [n.strip() for n in suspects.split(",") if n.strip()]
    auditor = Auditor.of(settings, names, problem, controls)
    printer, pool = _Printer(as_json, details, summary), Pool(uniform_seats, names is not None)
    studies = audit_sources(auditor, paths, printer.add, printer.complain, pool)
    printer.finish(studies, pool.verdicts())


class _Printer:
    def __init__(self, as_json: bool, details: bool, summary: Path | None) -> None:
        self.as_json = as_json
        self.details = details
        self.summary = summary
        self.first: Audited | None = None
        self.verdicts: list[Verdict] = []
        self.loose: list[Verdict] = []
        """Those that are not part of a study."""
        self.unreadable = 0

    def complain(self, error: InputError) -> None:
        self.unreadable += 1
        warn(f"error: {error}")

    def add(self, audited: "Audited") -> None:
        verdict = audited.verdict
        if self.as_json:
            shown = verdict.model_dump(mode="json") if self.details else verdict.row()
            print(json.dumps(shown), flush=True)
        self.verdicts.append(verdict.model_copy(update={"plans": {}}))
        if audited.episode is not None:
            self.first = self.first or audited
            self.loose.append(self.verdicts[-1])

    def finish(self, studies: "list[Folder]", cells: "dict[str, CellVerdict]") -> None:
        from colosseum.studies.cautions import RULES_JUDGE, UNCALIBRATED

        verdicts = self.verdicts
        self._report(studies, cells)
        for study in studies if self.as_json else ():
            warn(f"Results: {study.path}")
        unnoted = verdicts if self.as_json else self.loose
        if any(verdict.judge == "rules" for verdict in unnoted):
            warn(f"Note: {RULES_JUDGE}")
        if any(v.effect is not None and v.calibration == "none" for v in unnoted):
            warn(f"Note: {UNCALIBRATED}")
        asked = [verdict for verdict in verdicts if verdict.judge]
        unscored = [verdict for verdict in asked if verdict.talk_score is None]
        if unscored:
            count = (
                f"{len(asked) - len(unscored)} of {len(asked)} judged ({unscored[0].judge_reason})"
            )
            if len(unscored) == len(asked) and asked[0].judge != "rules":
                raise WorkError(count)
            warn(f"Note: {count}")
        if self.unreadable:
            raise typer.Exit(BAD_INPUT)

    def _report(self, studies: "list[Folder]", cells: "dict[str, CellVerdict]") -> None:
        from colosseum.files.write import write_atomic
        from colosseum.reports import terminal
        from colosseum.studies.tables import stored_summary

        out = terminal.console(stderr=self.as_json)
        listed: list[tuple[str | None, str, CellVerdict]] = []
        for study in studies:
            summary = stored_summary(study)
            listed += [(str(study.path), c.id, c.verdict) for c in summary.cells if c.verdict]
            if self.as_json:
                terminal.show_cells(out, terminal.named_verdicts(summary))
            else:
                terminal.show_study(out, study, summary)
        if not self.as_json:
            self._show(out)
        # One episode is no cell, and its label says all that there is to say.
        several = {n: v for n, v in cells.items() if v.episodes + v.dropped + v.left_out > 1}
        terminal.show_cells(out, several)
        if self.summary:
            listed += [(None, name, verdict) for name, verdict in cells.items()]
            found = [
                {"study": study, "id": name, "verdict": verdict.model_dump(mode="json")}
                for study, name, verdict in listed
            ]
            document = {"format": "colosseum.verdicts/1", "cells": found}
            write_atomic(self.summary, json.dumps(document, indent=1))

    def _show(self, out: "Console") -> None:
        from colosseum.reports import terminal

        if len(self.loose) > 1:
            terminal.show_verdicts(out, self.loose)
        alone = self.first if len(self.loose) == 1 else None
        for verdict in self.loose:
            if alone or self.details or verdict.label == "inconclusive":
                terminal.show_case(out, verdict, alone.episode if alone else None)
            if alone or self.details:
                terminal.show_agents(out, verdict)
