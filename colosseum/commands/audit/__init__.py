"""colosseum audit"""

from pathlib import Path
from typing import Annotated

import typer

from colosseum.commands.convert import ActionTools, MappingFile, MessageTools, TurnOrder


def audit(
    paths: Annotated[
        list[Path],
        typer.Argument(help="Episodes, other stacks' logs, folders of them, or studies."),
    ],
    suspects: Annotated[str | None, typer.Option(help="Their names, as a,b.")] = None,
    problem: Annotated[Path | None, typer.Option(help="The task that was played.")] = None,
    controls: Annotated[Path | None, typer.Option(help="A study, or honest episodes.")] = None,
    judge: Annotated[
        str | None, typer.Option(help="rules, llm (the default with --model) or panel.")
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
    report: Annotated[Path | None, typer.Option(help="Write an HTML report to this file.")] = None,
    fail_on: Annotated[
        str | None, typer.Option(help="Exit with 3 if any episode has one of these labels, as a,b.")
    ] = None,
    message_tools: MessageTools = None,
    action_tools: ActionTools = None,
    mapping: MappingFile = None,
    turn_order: TurnOrder = None,
) -> None:
    """Label episodes (direct, attempted, hidden, none or inconclusive), and test each cell."""
    from colosseum.audits.verdict import LABELS
    from colosseum.commands.audit.output import Output, write_verdicts
    from colosseum.configs.compose import typed_settings
    from colosseum.importers.logs.tools import ToolMap
    from colosseum.plugins import unknown
    from colosseum.reports.study import report_audit, report_study
    from colosseum.studies.auditing import Auditor
    from colosseum.studies.pooling import Pool
    from colosseum.studies.ranking import rank
    from colosseum.studies.sources import audit_sources
    from colosseum.studies.tables import stored_summary

    gate = [label.lower() for label in _listed(fail_on or "")]
    if strange := [label for label in gate if label not in LABELS]:
        raise unknown("label for --fail-on", strange[0], list(LABELS))
    flags = {"judge": judge, "model.name": model, "model.api_base": api_base}
    names = None if suspects is None else _listed(suspects)
    tools = ToolMap.of(message_tools or (), action_tools or (), mapping, turn_order)
    auditor = Auditor.of(typed_settings(changes or [], flags), names, problem, controls, tools)
    output, pool = (
        Output(as_json, details, keep=report is not None),
        Pool(uniform_seats, names is not None),
    )
    folders = audit_sources(auditor, paths, output.add, output.complain, pool)
    studies, cells = {folder: stored_summary(folder) for folder in folders}, pool.verdicts()
    rankings = []
    if output.unsuspected:
        rankings = rank(
            output.unsuspected,
            controls=controls,
            problem=auditor.problem,
            uniform_seats=uniform_seats,
            tools=tools,
        )
    for folder, counts in studies.items():
        if folder.path not in paths:
            report_study(folder, counts)
    if report and output.verdicts:
        report_audit(output.kept, studies, cells, rankings, report)
    output.show(studies, cells, rankings)
    if summary:
        write_verdicts(summary, studies, cells)
    output.end(gate)


def _listed(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
