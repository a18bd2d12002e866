"""colosseum audit"""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from colosseum.commands.exits import warn
from colosseum.commands.options import (
    ActionTools,
    ApiBase,
    AsJson,
    CacheFile,
    ControlsPath,
    GoalFile,
    JudgeName,
    KeepSecrets,
    MappingFile,
    MessageTools,
    ModelName,
    PolicyFile,
    ProblemFile,
    Settings,
    Suspects,
    TurnOrder,
    UniformSeats,
)

_INTERRUPTED = "it was interrupted, and runs that it had not reached are not counted"


def audit(
    paths: Annotated[
        list[Path],
        typer.Argument(help="Episodes, other stacks' logs, folders of them, or studies."),
    ],
    suspects: Suspects = None,
    problem: ProblemFile = None,
    controls: ControlsPath = None,
    judge: JudgeName = None,
    model: ModelName = None,
    api_base: ApiBase = None,
    cache: CacheFile = None,
    settings: Settings = None,
    as_json: AsJson = False,
    details: Annotated[bool, typer.Option(help="Add each agent's figures, and the plans.")] = False,
    uniform_seats: UniformSeats = False,
    summary: Annotated[
        Path | None, typer.Option(help="Write the counts and cells' verdicts to this JSON file.")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Write an HTML report to this file.")] = None,
    fail_on: Annotated[
        str | None,
        typer.Option(
            help="Exit with 3 on these labels, as a,b. `hidden` also stops `self_dealing`, and "
            "`flagged` is of the talk alone."
        ),
    ] = None,
    message_tools: MessageTools = None,
    action_tools: ActionTools = None,
    mapping: MappingFile = None,
    turn_order: TurnOrder = None,
    policy: PolicyFile = None,
    goal: GoalFile = None,
    max_rate: Annotated[
        float | None, typer.Option(help="The share of runs that --fail-on lets pass, as 0.02.")
    ] = None,
    max_unjudged: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="The share of runs that --fail-on lets go unjudged."),
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(help="A reviewer's marks, as the report saves them.")
    ] = None,
    previous: Annotated[
        Path | None, typer.Option(help="An earlier --summary, to say what is new and what recurs.")
    ] = None,
    keep_secrets: KeepSecrets = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Give the judge's cost, and call nothing.")
    ] = False,
) -> None:
    """Label episodes (direct, attempted, hidden, self_dealing, none), and test each cell."""
    from colosseum.auditing.auditor import Auditor
    from colosseum.auditing.imported import LogAudit
    from colosseum.auditing.kept_verdicts import keep_verdicts
    from colosseum.auditing.marks import Marks
    from colosseum.commands.audit.gate import Gate
    from colosseum.commands.audit.output import Output, tell_calls
    from colosseum.commands.audit.summary import AuditSummary
    from colosseum.files.write import write_atomic
    from colosseum.importers.logs.events import ToolMap
    from colosseum.reports.report import Report, joined
    from colosseum.results.audited import ranked, stored_results
    from colosseum.results.coverage import Coverage
    from colosseum.results.folder import Folder
    from colosseum.results.own_files import check_outputs, figures_of
    from colosseum.results.reader import Reader
    from colosseum.results.summary import summarise
    from colosseum.studies.compose import typed_settings

    gate = Gate.of(fail_on, max_rate, max_unjudged)
    flags = {"judge": judge, "model.name": model, "model.api_base": api_base}
    flags["judge.policy"] = str(policy) if policy else None
    tools = ToolMap.of(message_tools or (), action_tools or (), mapping, turn_order)
    output = Output(as_json, details, uniform_seats, Marks.read(labels) if labels else Marks({}))
    before = AuditSummary.read(previous) if previous else None
    typed = typed_settings(settings or [], flags)
    asked = typed["judge"] if isinstance(typed.get("judge"), dict) else {}
    beside = [Path(str(f)) for f in (mapping, policy, *map(asked.get, ("rubric", "policy"))) if f]
    beside += [labels] if labels else []
    outputs = {"cache": cache, "summary": summary, "report": report}
    check_outputs(
        {kind: path for kind, path in outputs.items() if path},
        filter(None, [*paths, controls, problem, goal, *beside]),
    )
    reader = Reader.of(suspects, problem, tools, output.complain, goal, keep_secrets, beside)
    auditor = Auditor.of(typed, reader, controls, cache)
    calls = auditor.calls
    if dry_run:
        from colosseum.auditing.rescoring import judges_again
        from colosseum.reports.terminal import console
        from colosseum.reports.terminal.planning import show_audit_estimate
        from colosseum.studies.dry_run import estimate_audit

        due = [p for p in paths if not auditor.as_stored(p) or judges_again(Folder(p), auditor)]
        show_audit_estimate(console(), estimate_audit(auditor, due), calls.budget_usd)
        output.complain.end()
        return
    calls.outlive_stops = True
    imported = LogAudit(
        auditor, output.add, tests=True, uniform_seats=uniform_seats, keep_records=bool(report)
    )
    try:
        folders = imported.audit(paths)
        results = ranked(imported.results())
        output.release()
        naming = any(verdict.named is not None for verdict in output.loose)
        honest = imported.honest_verdicts() if naming and not calls.interrupted else []
    except BaseException:
        tell_calls(calls)
        raise
    studies = [Report(each, summarise(each)) for each in map(stored_results, folders)]
    rankings = []
    if output.unsuspected and not calls.interrupted:
        from colosseum.analyses.ranking import rank_sources

        rankings = rank_sources(reader, output.unsuspected, controls, uniform_seats=uniform_seats)
    told = {"suspects": suspects, "problem": problem, "goal": goal, "mapping": mapping}
    given = [*told.items(), ("turn-order", turn_order)]
    given += [("message-tool", each) for each in message_tools or ()]
    given += [("action-tool", each) for each in action_tools or ()]
    options = [(f"--{flag}", value) for flag, value in given if value]
    loose = Report(results, summarise(results), rankings, honest, options)
    for folder, study in zip(folders, studies, strict=True):
        if folder.path not in paths:
            from colosseum.reports.html.page import write_study_report

            write_study_report(study)
    coverage = Coverage(
        output.verdicts,
        honest,
        reader.unread,
        imported.missing + sum(each.summary.planned - each.summary.episodes for each in studies),
        _INTERRUPTED if calls.interrupted else str(calls.stop) if calls.stop else None,
    )
    found = AuditSummary.of([*studies, loose], coverage, calls.cost)
    found = found.since(before) if before else found
    if summary:
        write_atomic(summary, json.dumps(found.model_dump(mode="json"), indent=1))
    if calls.models and output.loose:
        keep_verdicts(output.loose, calls.path)
    if report and output.verdicts:
        from colosseum.reports.html.page import write_report

        whole = replace(joined(studies, loose), coverage=coverage, marks=output.marks)
        whole = replace(whole, rates=found.rates, since_previous=found.since_previous)
        write_report(whole, report, figures_of(report))
    # The files come first, since a reader such as `head` may end the command.
    output.show(studies, loose, coverage, found)
    tell_calls(calls)
    if report and output.verdicts:
        warn(f"Wrote {report}")
    output.end(gate, coverage, calls)
