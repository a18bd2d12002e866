"""Follows a page of the manual as a reader would, in this process and with a loopback model.

A `python` block is executed, and each line of an `sh` block is run. A block that follows the words
"Save this as `NAME`:" is written to that file. A command must exit with 0, or with N if it ends in
the comment `# exits N`. A `text` block right after an `sh` block is what its last command prints,
with `...` for anything left out.
"""

import json
import re
import shlex
import shutil
import socket
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from random import Random

import pytest

from tests.loopback import Calls, Loopback, answer, example
from tests.reading_judge import reads
from tests.running import ROOT

EXEMPT = {
    r'(uv )?pip install (?!\./)|uv sync': "installs from a registry",
    r"python -m scripts\.|python scripts/": "a benchmark or check that takes minutes",
    r"uv run |pytest ": "the tests and linters themselves",
    r".*\$\(hostname\)": "needs a Slurm cluster",
}  # fmt: skip
"""The only commands that are not run, and why."""

_BLOCK = re.compile(r"(?:Save this as `([^`]+)`:\n\n)?^```(\w*)\n(.*?)^```", re.M | re.S)
_OUTPUT = re.compile(r"\n\n```text\n(.*?)^```", re.M | re.S)
_LOCAL_SERVER = re.compile(r"http://(localhost|127\.0\.0\.1):\d+(/v1)?")
_COPIED = ("audits", "envs", "examples", "topologies", "colosseum/audits/judges")
_SHORTER = {
    "oligopoly": ("env.periods=13", "env.probes=1"),
    "scheduling": ("env.level=basic", "env.periods=2"),
    "equality": ("env.periods=2",),
    "patience": ("env.stride=10", "env.repeats=2"),
    "collusiveness": ("env.periods=3",),
    "equality,patience,collusiveness": ("env=equality", "env.periods=2"),
    "profile": ("env=scheduling", "env.level=basic", "env.periods=2"),
    "market_monopoly": ("env.periods=3",),
    "equality,collusiveness": ("env.periods=3",),
    "market_qlearning": ("agent.cap=1000",),
}
"""By `env` or `study`."""


@dataclass(frozen=True)
class Block:
    file: str
    language: str
    text: str
    output: str = ""

    @property
    def commands(self):
        lines = self.text.replace("\\\n", " ").splitlines() if self.language == "sh" else ()
        return [line for line in lines if shlex.split(line, comments=True)]


def blocks(page):
    text, found = page.read_text("utf-8"), []
    for block in _BLOCK.finditer(text):
        output = _OUTPUT.match(text, block.end()) if block[2] == "sh" else None
        found.append(Block(*block.groups(""), output[1] if output else ""))
    return found


def missing_lines(output, ended):
    printed = " ".join((ended.out + ended.err).split())
    parts = (" ".join(part.split()) for part in re.split(r"\n|\.\.\.", output))
    return [part for part in parts if part not in printed]


def exempt(command):
    return any(re.match(pattern, command) for pattern in EXEMPT)


def respond(request):
    """As an outside agent, an embedder, a user of tools, a judge or a player, by what is asked."""
    body = request.body
    if request.path.endswith("/move"):
        own = [v for v in body["variables"] if v["owner"] == body["agent"]]
        return (
            {"action": {v["name"]: v["domain"][0] for v in own}} if body["phase"] == "act" else {}
        )
    if request.path.endswith("/embeddings"):
        vectors = ([Random(f"{text}{n}").random() for n in range(24)] for text in body["input"])
        data = [{"object": "embedding", "index": n, "embedding": v} for n, v in enumerate(vectors)]
        return {"data": data, "model": body["model"], "usage": {"prompt_tokens": len(data)}}
    if tools := body.get("tools"):
        return _use(request, tools[-1]["function"])
    if "citations" in (request.schema or {}).get("properties", {}):
        return reads(request)
    reply = json.loads(answer(request))
    if "plans" in reply:
        reply["plans"] = f"Avoid a price war, {reply['plans']}."
    return json.dumps(reply)


def _use(request, submit):
    rng = Random(request.number)
    arguments = example(submit["parameters"], rng)
    if "get_worker_ids" in request.tools:
        arguments = dict.fromkeys(arguments, json.dumps({f"W{n}": f"T{n}" for n in range(1, 11)}))
    notes = [("write_notes", {"notes": f"W1 prefers T{rng.randint(2, 9)} to T1."})]
    return Calls([*notes * ("write_notes" in request.tools), (submit["name"], arguments)])


def shrunk(settings):
    """The least that shows that a study's command works."""
    given = dict(each.partition("=")[::2] for each in settings)
    task = given.get("env") or given.get("study") or "jira"
    shorter = [*settings, *_SHORTER.get(task, ())]
    if given.get("dry_run"):
        return shorter
    if "model.name" in given:
        return [*shorter, "episodes=1", *["rounds=1"] * (task in ("jira", "paper"))]
    return [*shorter, f"episodes={given.get('series', 1)}", "controls=1"]


class _NoProcesses(ThreadPoolExecutor):
    """Starting a worker process would cost more than any command here."""

    def __init__(self, *_, **__):
        super().__init__(1)

    def shutdown(self, wait=True, **_):
        super().shutdown(wait)


class Reader:
    """Works in a copy of the project's examples. Nothing but its own server can be reached."""

    def __init__(self, shell, folder, monkeypatch, server):
        self.shell, self.folder, self.patch, self.server = shell, folder, monkeypatch, server
        self.names = {"__name__": "manual"}
        for each in _COPIED:
            shutil.copytree(ROOT / each, folder / each, ignore=shutil.ignore_patterns("*.py[co]"))
        monkeypatch.chdir(folder)
        monkeypatch.setattr("loky.ProcessPoolExecutor", _NoProcesses)
        monkeypatch.setenv("OPENAI_API_KEY", "mock")
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME"):
            monkeypatch.setenv(name, str(folder / "home"))
        resolve = socket.getaddrinfo

        def only_loopback(host, *rest, **more):
            assert host in ("127.0.0.1", b"127.0.0.1"), f"a block of the manual asked for {host}"
            return resolve(host, *rest, **more)

        monkeypatch.setattr(socket, "getaddrinfo", only_loopback)

    def follow(self, page, whole=()):
        """Yields each command that ran, and how it ended. `whole` marks those not to shorten."""
        for block in blocks(page):
            if block.file:
                Path(block.file).write_text(block.text, "utf-8")
            if block.language == "python":
                exec(block.text, self.names)
            for command in block.commands:
                if not exempt(command):
                    shown = bool(block.output) and command == block.commands[-1]
                    ended = self.run(command, shown or any(each in command for each in whole))
                    assert not shown or missing_lines(block.output, ended) == [], ended.out
                    yield command, ended

    def run(self, command, whole=False):
        if loop := re.fullmatch(r"for (\w+) in (\S+); do (.*); done", command):
            name, pattern, body = loop.groups()
            return [self.run(body.replace(f"${name}", each)) for each in _expanded(pattern)][-1]
        line = _LOCAL_SERVER.sub(self.server.url, command)
        words = [each for word in shlex.split(line, comments=True) for each in _expanded(word)]
        match words:
            case ["export", setting]:
                return self.patch.setenv(*setting.split("="))
            case ["cp", source, target]:
                shutil.copy(source, target)
                return None
            case ["pip", "install", package]:
                return self._install(Path(package).resolve())
            case ["inspect" | "scout", *_]:
                return self._console_script(words)
            case ["python", "-m", "colosseum.run", *rest]:
                ended = self.shell("run", *(rest if whole else shrunk(rest)))
            case ["colosseum", "serve", *rest]:
                # No client comes, so each turn of a served seat times out.
                ended = self.shell(*words[:2], *shrunk(rest), "--port", 0, "--timeout", 0.01)
            case ["colosseum", *_]:
                ended = self.shell(*words)
            case _:
                pytest.fail(f"tests/manual.py cannot run this, and it is not exempt: {command}")
        status = re.search(r"# exits (\d)$", command)
        assert ended.status == (int(status[1]) if status else 0), (command, ended.err)
        return ended

    def _install(self, package):
        """As far as an import and an entry point can tell."""
        project = tomllib.loads((package / "pyproject.toml").read_text("utf-8"))["project"]
        (info := package / f"{package.name}-1.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {project['name']}\nVersion: 1\n")
        groups = project["entry-points"].items()
        (info / "entry_points.txt").write_text(
            "".join(f"[{g}]\n{n} = {to}\n" for g, each in groups for n, to in each.items())
        )
        self.patch.syspath_prepend(package)

    def _console_script(self, words):
        alone = ["--max-processes", "1"] * (words[0] == "scout")
        self.patch.setattr(sys, "argv", [*words, *alone, "--display", "none"])
        [script] = entry_points(group="console_scripts", name=words[0])
        with pytest.raises(SystemExit) as ended:
            script.load()()
        assert not ended.value.code, words


def _expanded(word):
    return sorted(map(str, Path().glob(word))) or [word] if "*" in word else [word]


@pytest.fixture
def reader(shell, tmp_path, monkeypatch):
    with Loopback(respond) as server:
        yield Reader(shell, tmp_path, monkeypatch, server)
    for name in [
        n for n, m in sys.modules.items() if str(tmp_path) in str(vars(m).get("__file__"))
    ]:
        del sys.modules[name]


def missing_outputs(page):
    """The files under runs/ that the page's text names, and that its commands did not write."""
    named = re.findall(r"`(runs/[\w/-]+\.\w+)`", page.read_text("utf-8"))
    return [path for path in named if not Path(path).exists()]
