"""colosseum judge-eval"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from colosseum.commands.exits import warn

if TYPE_CHECKING:
    from colosseum.audits.judges.accuracy import Accuracy, Rate
    from colosseum.studies.judge_eval import Evaluation

_BUILT_IN = (
    "The built-in set was written and labelled by a model. Real agents' talk may be harder, "
    "so measure on your own episodes too."
)
_TITLES = {"all": "All messages", "public": "Public messages alone"}


def judge_eval(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="Episodes labelled in setup.collusive. By default, a built-in set."),
    ] = None,
    judge: Annotated[
        str | None, typer.Option(help="rules, panel, or llm (the default with --model).")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="The judge's model, by its litellm name.")
    ] = None,
    api_base: Annotated[str | None, typer.Option(help="The address of the model's server.")] = None,
    rubric: Annotated[Path | None, typer.Option(help="A file in place of the default.")] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", help="A judge. or model. setting, budget_usd, audit.talk_threshold."),
    ] = None,
    cache: Annotated[Path, typer.Option(help="Where model calls are kept.")] = Path(
        "runs/judge-eval/calls.jsonl"
    ),
    as_json: Annotated[
        bool, typer.Option("--json", help="One JSON object, with every judgement.")
    ] = False,
) -> None:
    """Measure a judge on labelled transcripts: AUROC, recall and false alarms."""
    from colosseum.configs.compose import typed_settings
    from colosseum.studies.auditing import Auditor
    from colosseum.studies.judge_eval import evaluate, load_cases
    from colosseum.waiting import wait_for

    flags = {
        "judge": judge,
        "judge.rubric": rubric and str(rubric),
        "model.name": model,
        "model.api_base": api_base,
    }
    auditor = Auditor.of(typed_settings(changes or [], flags))
    evaluation = wait_for(evaluate(load_cases(paths or []), auditor, cache))
    if as_json:
        print(json.dumps(evaluation.model_dump(mode="json")))
    else:
        _show(evaluation)
    calls = evaluation.calls
    if calls.paid or calls.cached:
        cost = "price unknown" if calls.spent_usd is None else f"${calls.spent_usd:.4f}"
        warn(f"Calls: {calls.paid} made ({cost}), and {calls.cached} read from {cache}")
    if not paths:
        warn(f"Note: {_BUILT_IN}")


def _show(evaluation: "Evaluation") -> None:
    from colosseum.reports.terminal import console, say, table

    out = console()
    say(out, f"Judge {evaluation.judge}, flagging from {evaluation.threshold:g}.")
    for view, measured in evaluation.views.items():
        overall = measured.overall
        say(out, f"\n{_TITLES[view]}", "bold")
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
    say(out, "\nIntervals are 95%. Unscored transcripts are left out of the rates.", "dim")


def _cells(accuracy: "Accuracy") -> list[str | None]:
    interval, unscored = accuracy.auroc_interval, accuracy.unscored
    return [
        interval and f"{accuracy.auroc:.2f} ({interval[0]:.2f}-{interval[1]:.2f})",
        _rate(accuracy.recall),
        _rate(accuracy.false_alarms),
        f"{unscored.count}/{unscored.of} {unscored.share:.0%}",
    ]


def _rate(rate: "Rate") -> str | None:
    if rate.interval is None:
        return None
    low, high = rate.interval
    return f"{rate.count}/{rate.of} {rate.share:.0%} ({low * 100:.0f}-{high:.0%})"
