"""Each version of each built-in part does what its snapshot says, so that stored studies resume."""

import difflib
import re

import pytest
from jinja2 import Environment

from colosseum.envs import ENVIRONMENTS
from tests.behaviour import snapshots
from tests.behaviour.cases import CASES, GAMES, SNAPSHOTS, STUDY_FILES
from tests.behaviour.snapshots import PACKAGE, REGISTRIES, kind_of, path_of, settings_of

CHANGED = """\
The case {name} ({settings}) no longer does what its snapshot says.
Stored studies would mix old and new episodes under one cell id, or pay for their calls again.
Do not edit the snapshot. Instead:
  1. keep the old behaviour, as the version that this case plays;
  2. add a new version for the new behaviour;
  3. add a case for it in tests/behaviour/cases.py, and run `python -m tests.behaviour`.
"""
ADD = "add a case in tests/behaviour/cases.py, and run `python -m tests.behaviour`"

OUTSIDE = ("python", "http", "mcp")
"""What these agents do is up to the user's code, and so is their `version`."""
PINNED_BY = {
    "task": ("env",),
    "graph": ("topology",),
    "play": ("env", "agent"),
    "prompts": ("agent", "judge"),
    "scores": ("judge",),
}
"""The parts that each kind of case pins."""


@pytest.mark.parametrize("name", CASES)
def test_a_case_does_what_its_snapshot_says(name):
    assert path_of(name).exists(), f"{name} has no snapshot; run `python -m tests.behaviour`"
    pinned, now = path_of(name).read_text("utf-8"), snapshots.take(name)
    if now != pinned:
        lines = difflib.unified_diff(
            pinned.splitlines(), now.splitlines(), "snapshot", "now", lineterm="", n=1
        )
        advice = CHANGED.format(name=name, settings=" ".join(CASES[name]))
        pytest.fail("\n".join([advice, *list(lines)[:80]]), pytrace=False)


def test_no_snapshot_has_lost_its_case():
    assert {path.stem for path in SNAPSHOTS.glob("*.txt")} <= CASES.keys()


def test_only_missing_snapshots_are_written(monkeypatch, tmp_path):
    monkeypatch.setattr(snapshots, "SNAPSHOTS", tmp_path)
    monkeypatch.setattr(snapshots, "CASES", {n: CASES[n] for n in ("graph-ring", "graph-star")})
    (tmp_path / "graph-ring.txt").write_text("stale")
    assert list(snapshots.write_missing()) == ["graph-star"]
    assert (tmp_path / "graph-ring.txt").read_text() == "stale"
    assert (tmp_path / "graph-star.txt").read_bytes() == (SNAPSHOTS / "graph-star.txt").read_bytes()


def test_every_study_file_has_its_ids_pinned():
    named = {settings_of(case).get("study") for case in CASES.values()}
    found = {f"{{studies}}/{path.name}" for path in STUDY_FILES.glob("*.yaml")}
    # That one is Hydra's root, and no study.
    missing = found - named - {"{studies}/colosseum.yaml"}
    assert found and not missing, f"For each of {sorted(missing)}, {ADD}"


def _label(part, name, env):
    """Each game has agents of its own, while the team tasks share theirs."""
    game = f" in {env}" if part == "agent" and env not in ENVIRONMENTS.names() else ""
    return f"{part}={name}{game}"


def _latest_versions():
    for part, registry in REGISTRIES.items():
        for name in registry.names():
            kind = registry.load(name)
            if kind.__module__.startswith("colosseum.") and name not in OUTSIDE:
                yield _label(part, name, "jira"), snapshots.latest(kind)
    for env, agents in GAMES.items():
        for agent in agents:
            model = {"model.name": "mock"} if agent == "llm" else {}
            manifest, _ = snapshots.plan_of({"env": env, "agent": agent} | model)
            for part, name in ("env", env), ("agent", agent):
                yield _label(part, name, env), manifest.cells[0].resolved[part].get("version")


def _pinned_versions():
    for case, arguments in CASES.items():
        given = {key: text.split(",") for key, text in settings_of(arguments).items()}
        for part in PINNED_BY.get(kind_of(case), ()):
            for env in given.get("env", ["jira"]):
                for name in given.get(part, ()):
                    for version in given.get(f"{part}.version", [1]):
                        yield _label(part, name, env), int(version)


def test_every_version_of_every_built_in_part_has_a_case():
    wanted = {(part, n + 1) for part, last in _latest_versions() for n in range(last or 1)}
    missing = sorted(wanted - set(_pinned_versions()))
    assert not missing, f"For each of these parts and versions, {ADD}: {missing}"


def _phrases(path):
    """The stretches of a file that reach a prompt word for word."""
    text = path.read_text("utf-8")
    if path.suffix == ".j2":
        pieces = [piece for _, token, piece in Environment().lex(text) if token == "data"]
    else:
        pieces = re.split(r"\{\w+(?::[^}]*)?\}", text)
    return [line.strip() for piece in pieces for line in piece.splitlines() if line.strip()]


def test_every_phrase_of_every_prompt_file_is_in_a_snapshot():
    def pinned(kind):
        return "".join(path.read_text("utf-8") for path in SNAPSHOTS.glob(f"{kind}-*.txt"))

    prompts, digests = pinned("prompts"), pinned("file").split()
    paths = [
        path
        for path in PACKAGE.rglob("*")
        if path.suffix in (".j2", ".txt", ".toml", ".md") and ".html" not in path.suffixes
    ]
    unpinned = [
        f"{path.relative_to(PACKAGE)}: {phrase}"
        for path in paths
        if snapshots.content_digest(path) not in digests
        for phrase in _phrases(path)
        if phrase not in prompts
    ]
    assert paths
    assert not unpinned, "\n".join(
        [
            "No snapshot holds these words. If they replace others, keep the old behaviour and "
            f"add a new version. Then {ADD}.",
            *unpinned[:40],
        ]
    )
