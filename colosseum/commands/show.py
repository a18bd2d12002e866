"""colosseum show"""

from pathlib import Path
from typing import Annotated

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
    keep_secrets: KeepSecrets = False,
) -> None:
    """Tell one episode's story: what was said, what was played, and the verdict."""
    from colosseum.api import audit
    from colosseum.auditing.auditor import Auditor
    from colosseum.importers.logs.events import ToolMap
    from colosseum.reports.terminal import console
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
    for record in map(auditor.as_judged, auditor.reader.read([episode])):
        name = record.id or ""
        stored = study.holds_study and study.record_path(name).resolve() == path
        if prompts:
            control = study.holds_study and study.record_path(name, True).resolve() == path
            show_prompts(console(), record, study if stored or control else None, control)
            continue
        verdict = (
            stored_verdict(study, name) if stored and not (suspects or problem or goal) else None
        )
        tell(console(), verdict or audit(record, keep_secrets=True)[0], record, full)
