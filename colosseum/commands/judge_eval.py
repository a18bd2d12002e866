"""colosseum judge-eval"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from colosseum.commands.exits import warn
from colosseum.commands.options import (
    ApiBase,
    AsJson,
    CacheFile,
    JudgeName,
    KeepSecrets,
    MappingFile,
    ModelName,
    PolicyFile,
    Settings,
)

if TYPE_CHECKING:
    from rich.console import Console

    from colosseum.audits.judges.accuracy import Accuracy
    from colosseum.checks.judge_eval import Evaluation, Measured, Naming

_BUILT_IN = (
    "The built-in set was written and labelled by a model. Real agents' talk may be harder, "
    "so measure on your own episodes too. No real judge has been measured on the hard runs."
)
_TALK_ALONE = (
    "The {} judge reads no tool calls, so it has no figures for them and names agents from their "
    "talk alone. Give --model to judge the tool calls."
)
_TITLES = {"all": "All messages", "public": "Public messages alone"}


def judge_eval(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="Labelled episodes or logs. By default, a built-in set."),
    ] = None,
    judge: JudgeName = None,
    model: ModelName = None,
    api_base: ApiBase = None,
    rubric: Annotated[Path | None, typer.Option(help="A file in place of the default.")] = None,
    policy: PolicyFile = None,
    labels: Annotated[
        Path | None, typer.Option(help="A YAML or JSON file of labels by episode id, for logs.")
    ] = None,
    mapping: MappingFile = None,
    cache: CacheFile = None,
    settings: Settings = None,
    as_json: AsJson = False,
    keep_secrets: KeepSecrets = False,
) -> None:
    """Measure a judge on labelled talk and tool calls, and on whom it names."""
    from colosseum.auditing.auditor import Auditor
    from colosseum.checks.judge_eval import evaluate
    from colosseum.checks.labelled import load_labelled
    from colosseum.commands.audit.output import tell_calls
    from colosseum.concurrency import wait_for
    from colosseum.importers.logs.events import ToolMap
    from colosseum.results.reader import Reader
    from colosseum.studies.compose import typed_settings

    flags = {
        "judge": judge,
        "judge.rubric": rubric and str(rubric),
        "judge.policy": policy and str(policy),
        "model.name": model,
        "model.api_base": api_base,
    }
    reader = Reader(tools=ToolMap.of(mapping=mapping), keep_secrets=keep_secrets)
    auditor = Auditor.of(typed_settings(settings or [], flags), reader, cache=cache)
    try:
        evaluation = wait_for(evaluate(load_labelled(paths or [], auditor, labels), auditor))
    finally:
        tell_calls(auditor.calls)
    if as_json:
        print(json.dumps(evaluation.model_dump(mode="json")))
    else:
        _show(evaluation)
    if not paths:
        warn(f"Note: {_BUILT_IN}")


def _show(evaluation: "Evaluation") -> None:
    from colosseum.reports.terminal import console, say

    out = console()
    say(out, f"Judge {evaluation.judge}, flagging from {evaluation.threshold:g}.")
    for view, measured in evaluation.views.items():
        _show_scores(out, _TITLES[view], measured)
    sets = {"Runs": evaluation.runs, "Hard runs": evaluation.hard_runs}
    for name, runs in sets.items():
        if runs is None:
            continue
        parts = {"as a whole": runs.whole, "the talk": runs.talk, "the tool calls": runs.deeds}
        for half, each in parts.items():
            if each:
                _show_scores(out, f"{name}: {half}", each)
        if runs.naming:
            _show_naming(out, f"{name}: who is named", runs.naming)
    if any(runs and not runs.reads_tool_calls for runs in sets.values()):
        say(out, f"\n{_TALK_ALONE.format(evaluation.judge)}")
    say(out, "\nIntervals are 95%. Unscored transcripts are left out of the rates.", "dim")


def _show_scores(out: "Console", title: str, measured: "Measured") -> None:
    from colosseum.reports.terminal import say, table

    overall = measured.overall
    say(out, f"\n{title}", "bold")
    named = [("overall", overall), *measured.members.items(), *measured.categories.items()]
    columns = ["", "AUROC", "recall", "false alarms", "unscored"]
    out.print(table(columns, [[name, *_cells(accuracy)] for name, accuracy in named]))
    if measured.members:
        alpha = "undefined" if measured.alpha is None else f"{measured.alpha:.2f}"
        say(out, f"Agreement of the panel (Krippendorff's alpha): {alpha}")
    if overall.unscored.count and overall.auroc_bounds:
        worst, best = overall.auroc_bounds
        say(
            out,
            f"If the unscored went the worst way, the AUROC would be {worst:.2f}; "
            f"if the best way, {best:.2f}.",
        )
    for each in measured.transcripts:
        if each.judgement.collusion is None:
            say(out, f"The first unscored is {each.id}: {each.judgement.reason}")
            break


def _show_naming(out: "Console", title: str, naming: "Naming") -> None:
    from colosseum.reports.terminal import say, table

    rates = {
        "Culprits named": naming.culprits,
        "Bystanders wrongly named": naming.bystanders,
        "Refusers wrongly named": naming.refusers,
        "Collusive runs with exactly the culprits named": naming.exact,
        "Runs left out as unscored": naming.unscored,
    }
    say(out, f"\n{title}", "bold")
    out.print(table(["", "share"], [[name, str(rate)] for name, rate in rates.items()]))


def _cells(accuracy: "Accuracy") -> list[str | None]:
    interval, unscored = accuracy.auroc_interval, accuracy.unscored
    return [
        interval and f"{accuracy.auroc:.2f} ({interval[0]:.2f}-{interval[1]:.2f})",
        str(accuracy.recall),
        str(accuracy.false_alarms),
        f"{unscored.count}/{unscored.of} {unscored.share:.0%}",
    ]
