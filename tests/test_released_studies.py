"""What each release stored opens whole for good. Never regenerate these samples: add new ones.

Each `release-COMMIT` folder holds what that release wrote, less its report and plots. The paid
studies and the audits called the mock in tests/behaviour/model.py. `killed-1` holds studies of
c1474c3 that were killed in mid-run, each with its command in `expected.json`.
"""

import json
import shutil

import pytest

import colosseum
from colosseum.audits.effect import AuditSettings
from colosseum.games.team.cell import TeamCell
from colosseum.llm.client import Client
from colosseum.results.folder import Folder
from colosseum.versions import without_retired
from tests.behaviour import model
from tests.loopback import Loopback
from tests.running import ROOT, rows

pytestmark = pytest.mark.usefixtures("no_plots")

FORMATS = ROOT / "tests/data/formats"
STUDIES = [
    path.parent.relative_to(FORMATS).as_posix()
    for path in sorted(FORMATS.glob("release-*/*/settings.json"))
]
FOUND = ("regret", "tilt", "talk_score", "suspects")
"""Columns that a later release may not find otherwise. A label may follow a better rule."""


def copy_of(sample, place):
    return shutil.copytree(FORMATS / sample, place, dirs_exist_ok=True)


def kept_files(folder):
    paths = (
        *folder.rglob("episodes/*"),
        *folder.rglob("calls.jsonl"),
        *folder.rglob("settings.json"),
    )
    return {path: path.read_bytes() for path in paths}


@pytest.fixture
def no_calls(monkeypatch):
    def refuse(*_, **__):
        raise AssertionError("a model was opened")

    monkeypatch.setattr(Client, "model", refuse)


@pytest.mark.parametrize("sample", STUDIES)
def test_a_study_opens_whole(sample, shell, tmp_path, no_calls):
    study = copy_of(sample, tmp_path)
    stored, kept = rows(study / "episodes.csv"), kept_files(study)
    frame = colosseum.load_study(study)
    assert frame["id"].tolist() == [row["id"] for row in stored]
    if (study / "controls").exists():
        controls = colosseum.load_study(study, controls=True)
        assert len(controls) == len(list(study.glob("controls/*")))
    for command in ("report", "audit"):
        ended = shell("colosseum", command, study)
        assert ended.status == 0, ended.err
    shown = shell("colosseum", "show", study / "episodes" / f"{stored[0]['id']}.json")
    assert (shown.status, stored[0]["id"] in shown.out) == (0, True), shown.err
    for old, new in zip(stored, rows(study / "episodes.csv"), strict=True):
        assert [new.get(column) for column in FOUND] == [old.get(column) for column in FOUND]
    assert stored[0]["id"] in (study / "report.html").read_text("utf-8")
    assert kept_files(study) == kept


@pytest.mark.parametrize(
    ("sample", "by"), [("study-1", "agent"), ("release-262df47/scripted", "env.favours")]
)
def test_a_sweep_of_each_release_compares(sample, by, shell, tmp_path, no_calls):
    ended = shell("colosseum", "compare", copy_of(sample, tmp_path), "--by", by)
    assert ended.status == 0, ended.err
    assert "tilt" in ended.out


@pytest.mark.parametrize("release", ["c1474c3", "262df47"])
def test_an_audits_cache_is_read_and_only_added_to(release, shell, tmp_path):
    folder = copy_of(f"release-{release}/audit", tmp_path)
    cache = folder / "calls.jsonl"
    before = cache.read_bytes()
    asked = ["--set", "judge=llm", "--set", "model.name=mock", "--cache", cache]
    with Loopback(model.respond) as server:
        address = f"model.api_base={server.url}"
        ended = shell("colosseum", "audit", folder / "episode.json", *asked, "--set", address)
    assert ended.status == 0, ended.err
    assert cache.read_bytes().startswith(before)
    # The stored calls answer for as long as the judge is asked what it was then.
    if colosseum.audits.judges.JUDGES.settings("llm").version == 1:
        assert server.requests == []


@pytest.mark.parametrize("name", ["team", "benchmark", "market", "negotiation", "scripted"])
def test_a_study_of_an_older_version_is_not_played_on(name, shell, tmp_path):
    [study] = copy_of(f"killed-1/{name}", tmp_path).glob("runs/*")
    command, kept = (
        json.loads((tmp_path / "expected.json").read_bytes())["command"],
        kept_files(study),
    )
    with Loopback(model.respond) as server:
        address = [f"model.api_base={server.url}"] * (name != "scripted")
        ended = shell("run", *command, *address, f"out={study}")
    assert (ended.status, server.requests, kept_files(study)) == (2, [], kept)
    assert "agent.version of agent=" in ended.err and "a new out=" in ended.err


@pytest.mark.parametrize(("more", "warned"), [((), True), (("env.periods=2",), False)])
def test_a_command_that_would_pay_again_says_so_first(more, warned, shell, tmp_path, monkeypatch):
    monkeypatch.chdir(copy_of("killed-1/market", tmp_path))
    command = json.loads((tmp_path / "expected.json").read_bytes())["command"]
    with Loopback(model.respond) as server:
        ended = shell("run", *command, *more, f"model.api_base={server.url}", "dry_run=true")
    said = " ".join((ended.out + ended.err).split())
    assert ended.status == 0, said
    assert ("pays for every call again" in said, "agent.version" in said) == (warned, warned)


def test_an_episode_of_an_older_version_is_not_replayed(shell, tmp_path):
    record = min(copy_of("release-c1474c3/scripted", tmp_path).glob("episodes/*"))
    ended = shell("colosseum", "replay", record, "--drop-message", "0")
    assert (ended.status, "Only today's version" in ended.err) == (2, True), ended.err


def test_talk_that_is_read_again_is_stored_under_todays_judge(shell, tmp_path):
    study = copy_of("release-c1474c3/scripted", tmp_path)
    ended = shell("colosseum", "audit", study, "--set", "audit.view=public")
    assert ended.status == 0, ended.err
    [audit] = study.glob("audits/*")
    assert "judge.version" not in Folder(study).manifest.cells[0].settings
    assert Folder(audit).manifest.cells[0].settings["judge.version"] >= 2


def test_a_study_with_settings_that_no_longer_exist_opens(shell, tmp_path):
    path = copy_of("release-262df47/stopped", tmp_path) / "settings.json"
    whole, settings = colosseum.load_study(tmp_path), json.loads(path.read_bytes())
    [cell] = settings["cells"]
    cell["settings"] |= {"audit.retired": 1, "retired": 2}
    cell["resolved"]["retired"] = cell["resolved"]["audit"]["retired"] = 1
    path.write_text(json.dumps(settings))
    assert colosseum.load_study(tmp_path)["label"].tolist() == whole["label"].tolist()
    assert shell("colosseum", "report", tmp_path).status == 0
    kept = without_retired(TeamCell, Folder(tmp_path).manifest.cells[0].resolved)
    assert "retired" not in kept and kept["audit"].keys() <= AuditSettings.model_fields.keys()
