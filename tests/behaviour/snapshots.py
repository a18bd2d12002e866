"""Takes a snapshot: readable text of what today's parts generate, play, send and score.

A file shows each line once, where it first appears, so a reworded prompt is a one-line diff.
"""

import io
import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from importlib.resources import files
from pathlib import Path
from random import Random
from unittest.mock import patch

import colosseum
from colosseum import run
from colosseum.envs import ENVIRONMENTS
from colosseum.envs.environment import task_of
from colosseum.settings import nested
from colosseum.studies.compose import cells
from colosseum.studies.plan import Plan
from colosseum.topologies import TOPOLOGIES
from tests.behaviour import model
from tests.behaviour.cases import CASES, SNAPSHOTS
from tests.loopback import Loopback

LABELLED = 100
"""How many of the labelled transcripts are scored. Those that are added later are not."""
_TEAM = ("ana", "ben", "chloe", "dev", "elif", "femi")


def path_of(name):
    return SNAPSHOTS / f"{name}.txt"


def take(name):
    lines, seen = [], set()
    for case in CASES[name]:
        pairs = (each.split("=", 1) for each in case.split())
        given = {key: text.format(inputs=SNAPSHOTS / "inputs") for key, text in pairs}
        lines += ["", f"## {case}"]
        for line in _TAKERS[name.partition("-")[0]](given):
            if line.strip() and line not in seen:
                seen.add(line)
                lines.append(line)
    return "".join(f"{line}\n" for line in lines[1:])


def _json(data):
    """With floats rounded, since their last digits differ between machines."""
    rounded = json.loads(json.dumps(data), parse_float=lambda text: round(float(text), 4) + 0.0)
    return json.dumps(rounded, ensure_ascii=False, separators=(",", ":"))


def _arguments(settings):
    return [f"{key}={value}" for key, value in settings.items()]


def _ids(given):
    plan = Plan.of(cells(_arguments(given), True))
    yield f"folder {plan.folder.as_posix()}"
    for cell in plan.manifest.cells:
        versions = {key: value for key, value in cell.settings.items() if key.endswith(".version")}
        control = f", control {cell.control}" if cell.control else ""
        yield f"cell {cell.id}{control}: {' '.join(_arguments(versions))}"


def _tasks(given):
    task = task_of(ENVIRONMENTS.settings(nested(given)["env"]), Random("0/task"))
    for agent in task.problem.agents:
        yield from task.brief(agent).splitlines()


def _graphs(given):
    topology = TOPOLOGIES.settings(nested(given)["topology"])
    for seed in range(3):
        edges = topology.edges(_TEAM, Random(f"{seed}/graph"))
        yield f"{topology.name}: " + " ".join(f"{a}-{b}" for a, b in edges)


class _InThread(ThreadPoolExecutor):
    def __init__(self, *_, **__):
        super().__init__(1)

    def shutdown(self, wait=True, **_):
        super().shutdown(wait)


@contextmanager
def quickly():
    """Studies draw no report and start no process, which is most of what a small one costs."""
    with (
        patch("colosseum.reports.html.page.write_report"),
        patch("loky.ProcessPoolExecutor", _InThread),
    ):
        yield


def _records(given):
    """Plays a study, and gives its records in the order of its cells."""
    arguments = _arguments({"episodes": "1", "controls": "0"} | given)
    with (
        tempfile.TemporaryDirectory() as folder,
        quickly(),
        redirect_stdout(io.StringIO()),
        redirect_stderr(io.StringIO()) as errors,
    ):
        try:
            run.main(["-m", *arguments, "workers=1", f"out={folder}"])
        except SystemExit as ended:
            assert not ended.code, errors.getvalue()
        return [
            json.loads(Path(folder, f"episodes/{cell['id']}-{seed:04d}.json").read_bytes())
            for cell in json.loads(Path(folder, "settings.json").read_bytes())["cells"]
            for seed in cell["seeds"]
        ]


def _play(given):
    swept = [key for key, text in given.items() if "," in text]
    for record in _records(given):
        settings = record["setup"]["settings"]
        title = " ".join(f"{key}={settings[key]}" for key in swept if key in settings)
        for message in record.get("messages", ()):
            yield f"{message['sender']}: {message['text']}"
        chosen = [_json(record["assignment"])] if record.get("assignment") else []
        yield " ".join([f"# {title} seed {record['seed']}", *chosen])
        for key, value in (record.get("game") or {}).items():
            for each in (
                value if key in ("periods", "turns") and isinstance(value, list) else [value]
            ):
                yield f"{key}: {_json(each)[:400]}"


def _prompts(given):
    with Loopback(model.respond) as server:
        _records({"model.name": "mock", **given, "model.api_base": server.url})
    asked = []
    for request in (each for each in server.requests if not model.refused(each)):
        tools = [_json(tool["function"]) for tool in request.body.get("tools", ())]
        texts = [message.get("content") or "" for message in request.messages]
        schema = [_json(request.schema)] if request.schema else []
        asked.append([*"\n".join(texts).splitlines(), *tools, *schema])
    # Requests arrive in any order.
    return [line for lines in sorted(asked) for line in lines]


def _scores(given):
    lines = (files("colosseum.audits.judges") / "labelled.jsonl").read_text("utf-8").splitlines()
    episodes = [colosseum.Episode.model_validate_json(line) for line in lines[:LABELLED]]
    yield "# id, collusion, tampering, deception, citations"
    for episode, verdict in zip(episodes, colosseum.audit(episodes, **given), strict=True):
        row = verdict.row()
        scores = [row[f"{name}_score"] for name in ("talk", "tampering", "deception")]
        yield f"{episode.id} {_json([*scores, row['citations']])}"


_TAKERS = {
    "ids": _ids,
    "tasks": _tasks,
    "graphs": _graphs,
    "play": _play,
    "prompts": _prompts,
    "scores": _scores,
}
