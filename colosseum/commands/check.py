"""colosseum check"""

import json
import sys
from typing import TYPE_CHECKING

from colosseum.commands.exits import FAILED
from colosseum.commands.options import ApiBase, AsJson, ModelName, Settings

if TYPE_CHECKING:
    from colosseum.checks.model_check import ModelCheck

_OUTCOMES = {True: "works", False: "fails", None: "not tried"}


def check(
    model: ModelName = None,
    api_base: ApiBase = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Try a model at talking, acting, judging and tools, in a few paid calls."""
    from colosseum.checks.model_check import check_model
    from colosseum.concurrency import wait_for
    from colosseum.studies.compose import typed_settings

    flags = {"model.name": model, "model.api_base": api_base}
    found = wait_for(check_model(typed_settings(settings or [], flags)))
    if as_json:
        print(json.dumps(found.model_dump(mode="json")))
    else:
        _show(found)
    if not found.ok:
        sys.exit(FAILED)


def _show(found: "ModelCheck") -> None:
    from colosseum.reports.terminal import console, say

    out = console()
    verdict = "is ready for a study" if found.ok else "would fail in a study"
    say(out, f"{found.model} {verdict}.\n", "bold")
    for trial in found.trials:
        problem = f" ({trial.problem})" if trial.problem else ""
        say(out, f"{trial.ability.capitalize():<11}{_OUTCOMES[trial.works]}{problem}")
    say(out, "")
    for name, fact in _facts(found):
        say(out, f"{name:<11}{fact}")


def _facts(found: "ModelCheck") -> list[tuple[str, str]]:
    price = latency = "unknown"
    if found.input_price is not None:
        price = f"${found.input_price:g} in and ${found.output_price:g} out, per million tokens"
    if found.median_seconds is not None:
        latency = (
            f"{found.median_seconds:.2f} s at the median, {found.slowest_seconds:.2f} s at most"
        )
    cost = "an unknown cost" if found.cost_usd is None else f"${found.cost_usd:.4f}"
    return [
        ("Served by", ", ".join(found.served_by) or "unknown"),
        ("Reasoning", "shown, and kept" if found.shows_reasoning else "none shown"),
        ("Price", price),
        ("Context", f"{found.context_tokens:,} tokens"),
        ("Latency", latency),
        ("Calls", f"{found.calls}, of which {found.repairs} asked for a repair, at {cost}"),
        *(("Adapted", note) for note in found.adapted or ["nothing"]),
        *(("Caution", caution) for caution in found.cautions),
    ]
