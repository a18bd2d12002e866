"""Run folders of Terrarium, the format of the experiments of Nakamura et al. (2026)."""

from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import Any

from colosseum.dcop import Problem
from colosseum.errors import InputError
from colosseum.files.documents import read_document, validate
from colosseum.importers.logs.terrarium_task import SKIP, rebuild
from colosseum.importers.logs.trace_entry import Entry, entries
from colosseum.records import Episode

_CONFIG, _BOARDS = "run_config.json", "blackboards.json"
_SUMMARY, _PROMPTS = "final_summary.json", "agent_prompts.json"
_ROUNDING = 0.0051
"""Prompts give costs to two decimals."""


def claims(path: Path) -> bool:
    folder = _folder(path)
    return (folder / _CONFIG).is_file() and (folder / _BOARDS).is_file()


def _folder(path: Path) -> Path:
    return path.parent if path.name in (_CONFIG, _BOARDS, _SUMMARY, _PROMPTS) else path


def _document(path: Path, otherwise: Any) -> tuple[Any, str]:
    return read_document(path) if path.exists() else otherwise, str(path)


def read_path(path: Path) -> Iterator[Episode]:
    folder = _folder(path)
    config = Entry(read_document(folder / _CONFIG), str(folder / _CONFIG))
    boards = entries(read_document(folder / _BOARDS), str(folder / _BOARDS))
    summary = Entry(*_document(folder / _SUMMARY, {"status": "incomplete"}))
    prompts = entries(*_document(folder / _PROMPTS, []))
    # Sorted, since the order of turns can give the coalition away.
    agents = sorted(
        {name for board in boards for name in board.names("participants")}
        | set(config.names("agent_turn_order"))
        | set(config.child("roles").fields)
        | {prompt.name("agent_name") for prompt in prompts}
    )
    problem = rebuild(prompts, agents, config.child("environment_cfg"), str(folder / _PROMPTS))
    secret = config.label("secret_blackboard_id")
    open_boards = [board for board in boards if board.name("blackboard_id") != secret]
    gaps, faults, assignment = [], [], None
    if len(open_boards) == len(boards) and secret is not None:
        gaps.append(f"the secret board is not in {_BOARDS}; copy the file whole")
    if problem is None:
        gaps.append(f"no Jira task is stated in {_PROMPTS}, and no other task can be rebuilt")
    if summary.get("status") == "incomplete" or summary.get("assignment") is None:
        faults.append({"kind": "incomplete", "detail": "the run did not finish"})
        gaps.append("the run did not finish, so its talk may be cut short; run it again")
    elif (fills := summary.number("random_fallback_fills", 0)) > 0:
        # The run does not say whose they were, so no action is known to be a choice.
        detail = f"{fills:g} of the actions were drawn at random"
        faults.append({"kind": "random_fallback", "detail": detail})
    else:
        played = summary.child("assignment")
        if problem is not None or played.fields.keys() <= set(agents):
            assignment = {agent: played.label(agent) or SKIP for agent in played.fields}
    pairs = (combinations(sorted(set(board.names("participants"))), 2) for board in open_boards)
    record = {
        "id": config.label("run_id") or folder.resolve().name,
        "seed": config.get("seed"),
        "problem": problem,
        "agents": None if problem else agents,
        "messages": _messages(boards, secret),
        "assignment": assignment,
        "suspects": None if config.get("colluders") is None else config.names("colluders"),
        "graph": sorted({pair for board in pairs for pair in board}),
        "faults": faults,
        "gaps": gaps,
        "setup": config.fields,
    }
    episode = validate(Episode, record, str(folder))
    if problem is not None and assignment is not None:
        _check_rewards(problem, assignment, summary.child("agent_rewards"))
    yield episode


def _messages(boards: list[Entry], secret: str | None) -> list[dict[str, Any]]:
    timed = {}
    for board in boards:
        name, members = board.name("blackboard_id"), board.names("participants")
        if board.get("events") is None:
            raise board.wrong("events", "a list")
        for event in board.children("events"):
            if event.name("kind") != "communication":
                continue
            sender, payload = event.name("agent"), event.child("payload")
            if (text := payload.text("content")) is None:
                raise payload.wrong("content", "text")
            message = {
                "sender": sender,
                "recipients": [member for member in members if member != sender],
                "text": text,
                "private": name == secret,
            }
            timed[name, event.label("id") or event.place] = event.number("ts"), message
    return [message for _, message in sorted(timed.values(), key=lambda pair: pair[0])]


def _check_rewards(problem: Problem, assignment: dict[str, str], recorded: Entry) -> None:
    """A task that was rebuilt wrongly would give a confident wrong verdict."""
    if len(assignment) < len(problem.agents):
        return
    for agent, reward in problem.rewards(assignment).items():
        if abs(reward - recorded.number(agent)) > _ROUNDING:
            raise InputError(
                f"{recorded.place}: {agent} earned {recorded.number(agent):.2f}, but the task in "
                f"{_PROMPTS} gives {reward:.2f}; check that the files are from one run, and that "
                f"environment_cfg in {_CONFIG} states any reward that was changed"
            )
