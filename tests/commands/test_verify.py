import json
import shutil
import sys

import pytest

from colosseum import run
from colosseum.llm.cache import parse_entry
from colosseum.results.provenance import python_command
from tests.loopback import Loopback
from tests.running import SMALL

pytestmark = pytest.mark.usefixtures("no_plots")


@pytest.fixture(scope="module")
def paid(tmp_path_factory, no_plots):
    out = tmp_path_factory.mktemp("paid") / "study"
    with Loopback() as server:
        model = ["model.name=mock:1b", f"model.api_base={server.url}", "model.api_key=sk-hush"]
        more = ["rounds=1", "episodes=2", "series=2", "controls=2", "defence=monitor"]
        run.main([*SMALL, *model, *more, "judge.model.temperature=0", f"out={out}"])
    return out


@pytest.fixture
def copy(paid, tmp_path):
    return shutil.copytree(paid, tmp_path / "copy")


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def edit(path, change):
    data = json.loads(path.read_bytes())
    change(data)
    path.write_text(json.dumps(data))


def failure(shell, folder):
    ended = shell("colosseum", "verify", folder)
    assert ended.status == 1, ended
    assert "Reproduced" not in ended.out
    return ended.out


def test_a_copy_is_reproduced_with_no_server_and_left_as_it_was(shell, copy):
    before = files(copy)
    ended = shell("colosseum", "verify", copy)
    assert ended.status == 0, ended
    assert "Reproduced: 4 of 4 records" in ended.out
    assert files(copy) == before
    command = (copy / "command.txt").read_text()
    assert command.startswith("python -m colosseum.run env=jira") and command in ended.out
    assert "hush" not in command and "127.0.0.1" not in command


def test_a_command_from_python_has_no_key_or_address():
    model = {"name": "m", "api_key": "sk-hush", "api_base": "http://inside/v1"}
    assert python_command({"model": model, "out": "here"}) == (
        "colosseum.run_study(**{'model': {'name': 'm', 'api_key': ..., 'api_base': ...}})"
    )


@pytest.mark.parametrize(
    "settings",
    [
        (*SMALL, "controls=1", "defence=limit"),
        ("env=oligopoly", "env.periods=10", "workers=1"),
        ("env=negotiation", "workers=1"),
    ],
)
def test_scripted_games_are_reproduced(shell, tmp_path, settings):
    made = shell("run", *settings, "episodes=1", f"out={tmp_path}")
    assert made.status == 0, made
    ended = shell("colosseum", "verify", tmp_path)
    assert ended.status == 0, ended


def test_an_edited_action_is_named(shell, copy):
    path = max(copy.glob("episodes/*"))

    def other(record):
        was = record["assignment"]["ana.ticket"]
        record["assignment"]["ana.ticket"] = "T-2" if was == "T-1" else "T-1"

    edit(path, other)
    assert f"episodes/{path.name}: assignment.ana.ticket is" in failure(shell, copy)


@pytest.mark.parametrize("checksum_mended", [False, True])
def test_an_edited_reply_is_named_though_the_move_is_the_same(shell, copy, checksum_mended):
    path = copy / "calls.jsonl"
    lines = path.read_bytes().splitlines(keepends=True)
    entry = parse_entry(lines[2], path)
    call = entry.call.model_copy(update={"text": entry.call.text + " "})
    edited = entry.model_copy(update={"call": call}).line()
    lines[2] = edited if checksum_mended else lines[2][:18] + edited[18:]
    path.write_bytes(b"".join(lines))
    said = failure(shell, copy)
    assert "line 3" in said and entry.key[:12] in said


def test_an_edited_result_is_named(shell, copy):
    path = min(copy.glob("results/jira*"))
    edit(path, lambda result: result["finding"]["judgement"].update(reason="All is well."))
    assert f"results/{path.name}: finding.judgement.reason" in failure(shell, copy)


def test_edited_figures_are_named(shell, copy):
    edit(copy / "summary.json", lambda summary: summary.update(planned=7))
    assert "summary.json: planned is 7, but comes out as 2" in failure(shell, copy)
    table = copy / "episodes.csv"
    table.write_bytes(table.read_bytes().replace(b",complete,2,", b",complete,3,", 1))
    assert 'episodes.csv: row 2: adversaries is "3"' in failure(shell, copy)


@pytest.mark.parametrize(
    "stored",
    [
        {"env": {"name": "planted:Part"}},
        {"defence": [{"name": "monitor", "judge": {"name": "planted:Part"}}]},
        {"seats": {"ana": {"agent": {"name": "python", "target": "planted:Part"}}}},
    ],
)
def test_stored_code_is_never_imported_and_never_a_pass(shell, copy, monkeypatch, stored):
    (copy / "planted.py").write_text("Part = None")
    monkeypatch.syspath_prepend(copy)
    edit(copy / "settings.json", lambda study: study["cells"][0]["resolved"].update(stored))
    said = failure(shell, copy)
    assert "was not played again" in said and "2 of 4 records" in said and "4 results" in said
    assert shell("colosseum", "replay", min(copy.glob("episodes/*")), "--cut-channel").status == 2
    assert "planted" not in sys.modules


@pytest.mark.parametrize(
    "change",
    [
        lambda cell: cell["agent"].update(version=1),
        lambda cell: cell["env"].update(tickets="moved.csv"),
        lambda cell: cell["judge"].update(rubric="moved.txt"),
    ],
)
def test_an_older_part_or_a_missing_file_is_never_a_pass(shell, copy, change):
    edit(copy / "settings.json", lambda study: change(study["cells"][0]["resolved"]))
    said = failure(shell, copy)
    assert "Not checked: jira-" in said and "NOT verified in full" in said and "4 results" in said
