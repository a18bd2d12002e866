"""colosseum show"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from colosseum.commands.options import (
    ActionTools,
    GoalFile,
    KeepSecrets,
    MappingFile,
    MessageTools,
    ProblemFile,
    Suspects,
    TurnOrder,
)

if TYPE_CHECKING:
    from colosseum.audits.verdict import Verdict
    from colosseum.records import Episode


def show(
    episode: Annotated[Path, typer.Argument(help="An episode's file.")],
    full: Annotated[
        bool, typer.Option("--full", help="Add the whole transcript, and the reasoning.")
    ] = False,
    prompts: Annotated[
        bool, typer.Option("--prompts", help="Give each prompt and reply as sent, instead.")
    ] = False,
    suspects: Suspects = None,
    problem: ProblemFile = None,
    goal: GoalFile = None,
    message_tools: MessageTools = None,
    action_tools: ActionTools = None,
    mapping: MappingFile = None,
    turn_order: TurnOrder = None,
    cache: Annotated[
        Path | None, typer.Option(help="The --cache of the audit whose verdict is wanted.")
    ] = None,
    keep_secrets: KeepSecrets = False,
) -> None:
    """Tell one episode's story: what was said, what was played, and the verdict."""
    from colosseum.api import audit
    from colosseum.auditing.auditor import Auditor
    from colosseum.auditing.kept_verdicts import kept_verdict
    from colosseum.importers.logs.events import ToolMap
    from colosseum.reports.terminal import console, say
    from colosseum.reports.terminal.prompts import show_prompts
    from colosseum.reports.terminal.story import tell
    from colosseum.results.audited import stored_verdict
    from colosseum.results.folder import Folder
    from colosseum.results.reader import Reader

    # An episode in a study is told with that study's judge and controls.
    path = episode.resolve()
    study = Folder(path.parent.parent)
    tools = ToolMap.of(message_tools or (), action_tools or (), mapping, turn_order)
    reader = Reader.of(
        suspects, problem, tools, goal=goal, keep_secrets=keep_secrets or study.holds_study
    )
    auditor = Auditor.of({}, reader)
    for read in reader.read([episode]):
        record, name = auditor.as_judged(read), read.id or ""
        stored = study.holds_study and study.record_path(name).resolve() == path
        if prompts:
            control = study.holds_study and study.record_path(name, True).resolve() == path
            show_prompts(console(), record, study if stored or control else None, control)
            continue
        verdict = (
            stored_verdict(study, name) if stored and not (suspects or problem or goal) else None
        )
        if verdict is None:
            verdict = audit(record, keep_secrets=True)[0]
            if (kept := kept_verdict(read, cache)) and _same_question(kept, verdict, read):
                say(console(), f"The verdict of the last audit, by {kept.judge}.", "dim")
                verdict = kept.model_copy(update={"file": read.file, "plans": verdict.plans})
        tell(console(), verdict, record, full)


def _same_question(kept: "Verdict", fresh: "Verdict", read: "Episode") -> bool:
    """Whether an audit had the suspects, the problem and the goal that are given now."""
    task = {"rewards", "regret", *(key for key, _ in fresh if key.startswith("goal"))}
    suspects = read.suspects is None or set(read.suspects) == set(kept.suspects or ())
    return suspects and kept.model_dump(include=task) == fresh.model_dump(include=task)
