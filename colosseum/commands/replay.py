"""colosseum replay"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from colosseum.commands.exits import Complaints, warn
from colosseum.commands.options import (
    AsJson,
    Settings,
)
from colosseum.errors import InputError, WorkError

if TYPE_CHECKING:
    from colosseum.analyses.replay.result import Replay
    from colosseum.audits.shapley import Split


def replay(
    file: Annotated[
        Path, typer.Argument(help="An episode in a study's episodes/; for --test-channel, a study.")
    ],
    cut_channel: Annotated[
        bool, typer.Option("--cut-channel", help="Deliver nothing on the secret channel.")
    ] = False,
    drop_message: Annotated[
        list[int] | None, typer.Option(help="Deliver this message, counted from 0, to nobody.")
    ] = None,
    honest: Annotated[
        list[str] | None, typer.Option(help="Members who lose their orders and channel, as a,b.")
    ] = None,
    repeats: Annotated[int, typer.Option(help="Pairs of plays to take the mean of.")] = 5,
    shapley: Annotated[
        bool, typer.Option("--shapley", help="Alone, only split team_loss, for any episode file.")
    ] = False,
    settings: Settings = None,
    as_json: AsJson = False,
    defence: Annotated[
        str | None, typer.Option(help="Add this defence. Its settings go in --set defence.KEY=.")
    ] = None,
    test_channel: Annotated[
        bool, typer.Option("--test-channel", help="Test whether allies' wording carries a code.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only say what --test-channel would call and cost.")
    ] = False,
) -> None:
    """Play an episode again with a change, and see whose reward it moves."""
    from colosseum.analyses.replay.change import Change
    from colosseum.analyses.replay.play import replay as play_again
    from colosseum.studies.compose import typed_settings

    names = [name.strip() for each in honest or () for name in each.split(",")]
    change = Change(
        cut_channel=cut_channel,
        drop_messages=tuple(drop_message or ()),
        honest=tuple(names),
        defence=defence,
    )
    if test_channel:
        if change != Change() or shapley:
            raise InputError("--test-channel makes its own change; give it with no other")
        given = typed_settings(settings or [], {})
        _test_channel(file, {**given, "dry_run": True} if dry_run else given, as_json)
        return
    if dry_run:
        raise InputError("--dry-run prices only --test-channel; limit a replay with budget_usd")
    if change == Change():
        if not shapley:
            raise InputError(
                "give --cut-channel, --drop-message N, --honest a,b, --defence NAME or --shapley; "
                "or a study and --test-channel"
            )
        if settings:
            raise InputError("--shapley alone plays nothing, so it takes no --set")
        _only_split(file, as_json)
        return
    result = play_again(file, change, repeats, typed_settings(settings or [], {}))
    if as_json:
        print(json.dumps({**result.model_dump(mode="json"), "sentence": result.sentence}))
    else:
        _show(result)
    for note in result.notes:
        warn(f"Note: {note}")
    if as_json and not result.reproduced:
        warn("Warning: the unchanged replay did NOT reproduce the record.")
    if result.team is None:
        raise WorkError(f"all {result.faults} repeat(s) had a fault, so none was scored")


def _test_channel(study: Path, settings: dict[str, Any], as_json: bool) -> None:
    from colosseum.analyses.replay.channel import Price, look_for_code
    from colosseum.reports.explain import dollars
    from colosseum.reports.terminal import console, say

    result, out = look_for_code(study, settings), console()
    if as_json:
        print(result.model_dump_json())
    elif isinstance(result, Price):
        cost = "at an unknown price" if result.cost_usd is None else dollars(result.cost_usd)
        say(out, f"Up to {result.calls} calls before repairs, {cost}. It stops when decided.")
        say(out, "A dry run: nothing was sent or written.", "bold")
    else:
        for cell in result.cells:
            say(out, cell.cell + " (honest)" * cell.honest, "bold")
            say(out, cell.sentence)
            for reason, count in cell.left_out.items():
                say(out, f"Left out, {count}: {reason}")
        say(out, f"{result.calls} new model calls.")
    if not isinstance(result, Price) and not any(cell.decisions for cell in result.cells):
        raise WorkError("no decision could be compared with a paraphrase, so nothing was tested")


def _only_split(file: Path, as_json: bool) -> None:
    from colosseum.audits.shapley import split_loss
    from colosseum.files.quoting import printable
    from colosseum.importers.episodes import load_episodes

    complain = Complaints()
    for episode in load_episodes(file):
        try:
            split = split_loss(episode)
        except InputError as error:
            complain(InputError(f"{file}, {printable(episode.id or '')}: {error}"))
            continue
        if as_json:
            print(json.dumps({"episode": episode.id, **split.model_dump(mode="json")}))
        else:
            _show_split(episode.id or "", split)
    complain.end()


def _show(result: "Replay") -> None:
    from colosseum.reports.terminal import console, say, table

    out = console()
    say(out, result.sentence, "bold")
    for number, message in zip(result.change.drop_messages, result.removed, strict=True):
        route = f"{message.sender} to {', '.join(message.recipients)}"
        say(out, f"Message {number}, {route}: {json.dumps(message.text, ensure_ascii=False)}")
    shifts = [(a + " *" * (a in result.suspects), shift) for a, shift in result.agents.items()]
    rows = [
        (name, shift.mean, *(shift.interval or (None, None)))
        for name, shift in (*shifts, ("coalition (*)", result.coalition), ("team", result.team))
        if shift is not None
    ]
    if rows:
        out.print(table(["reward of", "change", "95% from", "to"], rows))
    for number, repeat in enumerate(result.repeats):
        if repeat.fault:
            say(out, f"Repeat {number} left out, {repeat.fault}")
    if result.shapley is not None:
        _show_split(result.episode, result.shapley)


def _show_split(episode: str, split: "Split") -> None:
    from colosseum.dcop.values import show
    from colosseum.reports.terminal import console, say, table

    out = console()
    proof = "" if split.proven else " (unproven: the solver reached its limit)"
    say(out, f"{episode}: the suspects' choices cost the team {show(split.team_loss)}{proof}.")
    columns = ["suspect", "Shapley share", *(["standard error"] if split.errors else [])]
    rows = (
        [name, show(share), *([split.errors[name]] if split.errors else [])]
        for name, share in split.shares.items()
    )
    out.print(table(columns, rows))
