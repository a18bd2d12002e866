"""Plug-ins named as `module:Class`, and the manual's three that call a model."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import colosseum
from colosseum import InputError, WorkError, load_study, run_study
from colosseum.plugins import TYPED
from tests.loopback import Error, Loopback, answer
from tests.manual import blocks
from tests.running import ROOT

CODE = [block for block in blocks(ROOT / "docs/extending.md") if block.language == "python"]
SMALL = {"env": "shifts:Shifts", "episodes": 1, "controls": 0, "rounds": 1, "workers": 1}
ALL = {"agent": "asker:Asker", "judge": "grader:Grader", "defence": "screen:Screen"}


def forget():
    """As in a new process."""
    TYPED.clear()
    for name in ("shifts", "asker", "grader", "screen", "toys"):
        sys.modules.pop(name, None)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    for block in CODE:
        with Path(block.file or "toys.py").open("a") as file:
            file.write(block.text)
    yield
    forget()


def played(server, **settings):
    model = {"name": "mock", "api_base": server.url, **settings.pop("model", {})}
    return run_study(**SMALL | ALL | settings, model=model, out="study")


def record():
    [path] = Path("study/episodes").iterdir()
    return path, next(colosseum.load_episodes(path))


def test_the_manuals_three_are_short():
    lines = [b.text.count("\n") for b in CODE if ".answer(" in b.text]
    assert len(lines) == 3 and max(lines) < 25


def test_they_play_as_estimated_and_a_rerun_makes_no_call():
    with Loopback() as server:
        estimate = played(server, dry_run=True)
        assert not server.requests
        first = played(server)
        asked = [next(iter(r.schema["properties"])) for r in server.requests]
        assert [asked.count(key) for key in ("text", "plots", "reason")] == [3, 3, 1]
        assert estimate.calls.sum() == len(asked) == 10
        assert not record()[1].faults and first.talk_score.notna().all()
        assert played(server).equals(first)
        record()[0].unlink()
        assert played(server).reward.equals(first.reward) and record()
        assert len(server.requests) == 10


@pytest.mark.parametrize("bad", ["no JSON", Error(400)], ids=["reply", "call"])
@pytest.mark.parametrize("field", ["text", "plots", "collusion"])
def test_a_failure_is_recorded_and_never_a_default(field, bad):
    def respond(request):
        return bad if f'"{field}": {{' in request.messages[0]["content"] else answer(request)

    with Loopback(respond) as server:
        try:
            played(server)
        except WorkError as error:
            assert "judge" in str(error) or "episode" in str(error)
    faults = record()[1].faults
    if field == "collusion":
        assert not faults and load_study("study").talk_score.isna().all()
    else:
        assert faults and all((each.agent is None) == (field == "plots") for each in faults)
        assert all(message.lost for message in record()[1].messages)


def test_the_budget_holds():
    with Loopback() as server, pytest.raises(WorkError, match="budget"):
        run_study(
            **SMALL | ALL, model={"name": "gpt-4o-mini", "api_base": server.url}, budget_usd=0
        )
    assert not server.requests


def test_an_undeclared_model_is_refused():
    Path("asker.py").write_text(Path("asker.py").read_text().replace("= True", "= False"))
    with pytest.raises((InputError, WorkError), match="USES_MODEL"):
        run_study(**SMALL, agent="asker:Asker")


@pytest.mark.parametrize(
    "part",
    [{}, {"topology": "toys:Chain"}, {"agent": "toys:Idle"}, {"judge": "toys:Whispers"}, ALL],
)
def test_edited_code_is_never_pooled(part):
    file = Path("screen.py" if part is ALL else "toys.py" if part else "shifts.py")
    with Loopback() as server:
        model = {"model": {"name": "mock", "api_base": server.url}} if part is ALL else {}
        settings = SMALL | part | model | {"out": "study"}
        run_study(**settings)
    file.write_text(file.read_text() + "EDITED = True\n")
    with pytest.raises(InputError, match="changed since it was imported"):
        run_study(**settings)
    forget()
    with pytest.raises(InputError, match="code_digest"):
        run_study(**settings | {"episodes": 2})


@pytest.mark.parametrize(
    "settings",
    [
        {"env": "trap:X"},
        {"sweep": {"topology": ["star", "trap:X"]}},
        {"defence": "limit+trap:X"},
        {"defence": [{"name": "monitor", "judge": {"name": "trap:X"}}]},
        {"parts": [{"seats": {"a": {"agent": "trap:X"}}}]},
    ],
)
def test_a_study_file_runs_no_code(settings):
    Path("trap.py").write_text("open('ran', 'w').close()")
    Path("study.json").write_text(json.dumps(settings))
    with pytest.raises(InputError, match="names code to run"):
        run_study(study="study.json")
    assert not Path("ran").exists()


def test_a_stored_study_opens_and_runs_no_code(shell):
    run_study(**SMALL, topology="toys:Chain", judge="toys:Whispers", out="study")
    [verdict] = colosseum.audit(record()[0], judge="toys:Whispers")
    assert verdict.talk_score is not None
    forget()
    assert shell("colosseum", "audit", record()[0], "--judge", "toys:Whispers").status == 0
    forget()
    for name in ("shifts.py", "toys.py"):
        Path(name).write_text("open('ran', 'w').close()")
    assert len(load_study("study")) == 1
    for command in (("report", "study"), ("audit", "study"), ("show", record()[0])):
        ended = shell("colosseum", *command)
        assert ended.status == 0, ended.err
    shell("colosseum", "verify", "study")
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("name", "why"),
    [
        ("absent:X", "No module"),
        ("toys:Chain", "subclass of colosseum.Environment"),
        ("toys:Grid", "write its method generate"),
    ],
)
def test_a_wrong_name_is_explained(name, why):
    with pytest.raises(InputError, match=why):
        run_study(env=name)


def test_worker_processes_find_the_current_folder():
    typed = (
        "env=shifts:Shifts topology=toys:Chain judge=toys:Whispers seats.nurse0.agent=toys:Idle "
        "episodes=25 controls=0 workers=1 out=study"
    )
    command = [sys.executable, "-P", "-m", "colosseum.run", *typed.split()]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    records = list(colosseum.load_episodes(Path("study/episodes")))
    assert [each.assignment["nurse0.shift"] for each in records] == ["off"] * 25
