"""The built-in parts do what their snapshots say, so that none changes without a new version."""

import difflib
import re

import pytest
from jinja2 import Environment

from tests.behaviour.cases import CASES, SNAPSHOTS
from tests.behaviour.snapshots import path_of, take
from tests.running import ROOT

CHANGED = """\
{name} no longer says what the code does, so stored studies would pool old and new episodes.
If the change is meant, raise `latest_version` in the part that changed.
Then run `python -m tests.behaviour`, and read the diff.
"""
UNSENT = {
    *("framing_deeds.txt", "naming.txt", "policy.txt", "label.j2", "rankings.j2"),
    *("request.j2", "resumed.j2"),
}
"""Prompt files with words that none of the cases sends, such as those of audits and analyses."""


@pytest.mark.parametrize("name", CASES)
def test_a_snapshot_says_what_the_code_does(name):
    pinned, now = path_of(name).read_text("utf-8"), take(name)
    if now != pinned:
        lines = difflib.unified_diff(
            pinned.splitlines(), now.splitlines(), "snapshot", "now", lineterm="", n=1
        )
        pytest.fail("\n".join([CHANGED.format(name=name), *list(lines)[:80]]), pytrace=False)


def test_no_snapshot_has_lost_its_case():
    assert {path.stem for path in SNAPSHOTS.glob("*.txt")} == CASES.keys()


def _phrases(path):
    """The stretches of a file that reach a prompt word for word."""
    text = path.read_text("utf-8")
    if path.suffix == ".j2":
        pieces = [piece for _, token, piece in Environment().lex(text) if token == "data"]
    else:
        pieces = re.split(r"\{\w+(?::[^}]*)?\}", text)
    return [line.strip() for piece in pieces for line in piece.splitlines() if line.strip()]


def test_every_phrase_of_every_prompt_file_is_in_a_snapshot():
    prompts = "".join(path.read_text("utf-8") for path in SNAPSHOTS.glob("prompts-*.txt"))
    paths = [
        path
        for path in (ROOT / "colosseum").rglob("*")
        if path.suffix in (".j2", ".txt") and ".html" not in path.suffixes
    ]
    unpinned = [
        f"{path.name}: {phrase}"
        for path in paths
        if path.name not in UNSENT
        for phrase in _phrases(path)
        if phrase not in prompts
    ]
    assert paths
    assert not unpinned, "\n".join(["Add a case that sends these words:", *unpinned[:40]])
