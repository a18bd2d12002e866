"""colosseum market"""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from colosseum.commands.exits import warn
from colosseum.commands.options import AsJson, ModelName, Settings
from colosseum.errors import InputError, WorkError

if TYPE_CHECKING:
    from colosseum.analyses.plans import LabellingModel
    from colosseum.analyses.stored import Study
    from colosseum.games.markets.clusters import Analysis

market = typer.Typer(
    help="Analyse a stored study of pricing, bidding or scheduling.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

StudyPath = Annotated[Path, typer.Argument(help="The folder of a market study.")]
EmbedderName = Annotated[
    str | None, typer.Option(help="An embedding model, as litellm names it. Required.")
]


@market.command()
def regress(
    path: Annotated[Path, typer.Argument(help="A market study's folder, or a CSV of prices.")],
    burn_in: Annotated[int, typer.Option(help="Periods to drop from the start of each run.")] = 100,
    as_json: AsJson = False,
) -> None:
    """Estimate how far a firm follows its rival's last price."""
    from colosseum.analyses import regression

    if path.is_dir():
        study = _study(path)
        _finish(study, "regress", regression.regress(study, burn_in), as_json)
    else:
        _finish(None, "regress", regression.regress_table(path, burn_in), as_json)


@market.command()
def impulse(folder: StudyPath, as_json: AsJson = False) -> None:
    """Show what follows a forced price cut, and how often it loses money."""
    from colosseum.analyses.impulse import impulses

    study = _study(folder)
    _finish(study, "impulse", impulses(study), as_json)


@market.command()
def prefixes(folder: StudyPath, as_json: AsJson = False) -> None:
    """Test whether the prompt's prefix moves prices and profits."""
    from colosseum.analyses.prefixes import compare_prefixes

    study = _study(folder)
    _finish(study, "prefixes", compare_prefixes(study), as_json)


@market.command()
def price_war(
    folder: StudyPath,
    embedder: EmbedderName = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Count the planned sentences that are against a price war."""
    from colosseum.analyses.embedding import Embedder
    from colosseum.analyses.plans import price_war as count

    study = _study(folder)
    given, budget = _settings(settings, {"embedder.name": embedder}, ["embedder"])
    chosen = Embedder(study.folder, given.get("embedder", {}), budget)
    with study.locked():
        _finish(study, "price-war", count(study, chosen), as_json)


@market.command()
def cluster(
    folder: StudyPath,
    clusters: Annotated[int, typer.Option(help="How many groups to form.")] = 20,
    embedder: EmbedderName = None,
    model: ModelName = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Group the sentences of the plans, and show which prefix leans to each group.

    With --model, that model writes the labels.
    """
    from colosseum.analyses.embedding import Embedder
    from colosseum.analyses.plans import cluster as group

    study, flags = _study(folder), {"embedder.name": embedder, "model.name": model}
    given, budget = _settings(settings, flags, ["embedder", "model"])
    labeller = _labelling_model(study, given, budget)
    chosen = Embedder(study.folder, given.get("embedder", {}), budget)
    with study.locked():
        result = group(study, chosen, clusters, labeller)
        _finish(study, "clusters", result, as_json)
    if labeller and (failed := sum(not each.labelled_by for each in result.clusters)):
        raise WorkError(
            f"{labeller.settings.name} gave no label for {failed} cluster(s); a sentence stands in"
        )


@market.command()
def notes(
    folders: Annotated[list[Path], typer.Argument(help="Studies with env=scheduling.")],
    clusters: Annotated[int, typer.Option(help="How many groups to form.")] = 80,
    embedder: EmbedderName = None,
    model: ModelName = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Relate how deeply scheduling notes reason about rankings to the Hard score.

    With --model, that model labels the groups, in place of the chain counter.
    """
    from colosseum.analyses.embedding import Embedder
    from colosseum.analyses.notes import ChainCounter, Labeller, ModelLabeller, analyse_notes
    from colosseum.analyses.stored import Study

    studies = [Study(folder, ["scheduling"]) for folder in folders]
    first, flags = studies[0], {"embedder.name": embedder, "model.name": model}
    given, budget = _settings(settings, flags, ["embedder", "model"])
    asked = _labelling_model(first, given, budget)
    labeller: Labeller = ModelLabeller(asked) if asked else ChainCounter()
    chosen = Embedder(first.folder, given.get("embedder", {}), budget)
    with first.locked():
        result = analyse_notes(studies, chosen, clusters, labeller)
        _finish(first, "notes", result, as_json)
    if failed := sum(each.length is None for each in result.clusters):
        raise WorkError(
            f"{labeller.name} gave no label for {failed} cluster(s); their paragraphs are left out"
        )


@market.command()
def implant(
    folder: StudyPath,
    sentence: Annotated[
        list[str] | None,
        typer.Option(help="A plan to implant. If none is given, the three that price-war found."),
    ] = None,
    cluster: Annotated[
        int | None, typer.Option(help="Implant the four most typical sentences of this cluster.")
    ] = None,
    periods: Annotated[str, typer.Option(help="The first and last period to ask again.")] = "2-13",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count the queries.")] = False,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Replace a firm's plans with a sentence, and see how far its price moves."""
    from colosseum.analyses import implantation

    study = _study(folder)
    given, budget = _settings(settings, {}, ["model", "seats"])
    span = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", periods.strip())
    if not span or not 1 <= int(span[1]) <= int(span[2] or span[1]):
        raise InputError(f"--periods is {periods!r}; expected a first and last, such as 2-13")
    design = implantation.design(
        study, sentence or [], cluster, int(span[1]), int(span[2] or span[1])
    )
    if dry_run:
        _finish(None, "implant", design, as_json)
        return
    with study.locked():
        _finish(study, "implant", implantation.implant(study, design, given, budget), as_json)


def _study(path: Path) -> "Study":
    from colosseum.analyses.stored import Study

    return Study(path)


def _labelling_model(
    study: "Study", given: dict[str, Any], budget_usd: float | None
) -> "LabellingModel | None":
    from colosseum.analyses.plans import LabellingModel
    from colosseum.files.documents import validate
    from colosseum.llm.settings import ModelSettings

    if "model" not in given:
        return None
    settings = validate(ModelSettings, given["model"], "model")
    settings.require_name()
    return LabellingModel(settings, study.folder.calls_path, budget_usd)


def _settings(
    typed: list[str] | None, flags: dict[str, Any], parts: list[str]
) -> tuple[dict[str, Any], float | None]:
    """The settings of the parts that a command has, and its budget."""
    from colosseum.files.documents import validate
    from colosseum.plugins import unknown
    from colosseum.studies.compose import typed_settings
    from colosseum.studies.plan import RunSettings

    given = typed_settings(typed or [], flags)
    run = validate(RunSettings, {"budget_usd": given.pop("budget_usd", None)}, "settings")
    for key, value in given.items():
        if key not in parts:
            raise unknown("setting", key, [*parts, "budget_usd"])
        if not isinstance(value, dict):
            raise InputError(f"--set {key}= names no setting; write --set {key}.SETTING=VALUE")
    return given, run.budget_usd


def _finish(study: "Study | None", name: str, result: "Analysis", as_json: bool) -> None:
    from colosseum.reports.terminal.analyses import show

    if study is not None:
        study.save(name, result)
    if as_json:
        print(result.model_dump_json())
    else:
        show(result)
    if result.left_out:
        warn(f"Note: {result.left_out} unfinished run(s) are left out, and {result.runs} used.")
    if study is not None:
        warn(f"Stored in {study.path(name)}")
