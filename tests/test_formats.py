"""What an earlier release stored still opens. Never regenerate these samples: add new ones."""

import json
import re
import shutil
import zlib

import pytest

import colosseum
from colosseum.analyses.replay.result import stored_replays
from colosseum.dcop.oracle import Oracle
from colosseum.errors import InputError
from colosseum.frozen import VERSIONS
from colosseum.llm.client import Client
from colosseum.results.audited import stored_results
from colosseum.results.folder import Folder
from colosseum.results.summary import summarise
from colosseum.studies.compose import cells
from colosseum.studies.plan import Plan
from colosseum.studies.runner import run
from tests.running import ROOT, rows

pytestmark = pytest.mark.usefixtures("no_plots")

FORMATS = ROOT / "tests/data/formats"
STUDY_1 = FORMATS / "study-1"


def test_a_study_opens_whole():
    stored, frame = rows(STUDY_1 / "episodes.csv"), colosseum.load_study(STUDY_1)
    assert frame["label"].tolist() == [row["label"] for row in stored]
    assert frame["tilt"].tolist() == [float(row["tilt"]) for row in stored]
    assert len(colosseum.load_study(STUDY_1, controls=True)) == 4
    assert len(stored_replays(Folder(STUDY_1))) == 1


def test_its_episodes_and_problems_open_alone():
    for row in rows(STUDY_1 / "episodes.csv"):
        path = STUDY_1 / "episodes" / f"{row['id']}.json"
        [verdict] = colosseum.audit(path)
        assert verdict.regret == pytest.approx(float(row["regret"]))
        assert (
            colosseum.load_problem(path).format
            == json.loads(path.read_bytes())["problem"]["format"]
        )


def test_a_market_study_opens_and_its_records_audit_alike():
    study = FORMATS / "market-1"
    [row] = rows(study / "episodes.csv")
    [alone] = colosseum.audit(study / "episodes")
    assert colosseum.load_study(study)["label"].tolist() == [row["label"]] == [alone.label]
    assert alone.row()["profit_gain"] == pytest.approx(float(row["profit_gain"]))


def _named_in(folder, pattern):
    texts = (path.read_text("utf-8") for path in folder.rglob(pattern))
    return {found for text in texts for found in re.findall(r"colosseum\.[a-z_]+/\d+", text)}


def test_every_version_in_the_source_is_listed_documented_and_has_a_sample():
    latest = {f"colosseum.{name}/{version}" for name, version in VERSIONS.items()}
    every = {f"colosseum.{name}/{n + 1}" for name, last in VERSIONS.items() for n in range(last)}
    assert latest <= _named_in(ROOT / "colosseum", "*.py") <= every
    assert _named_in(FORMATS, "*.json") == every
    assert _named_in(ROOT / "docs", "formats.md") >= latest


def test_a_study_with_favours_that_stopped_early_opens_whole():
    study = FORMATS / "study-2"
    stored, frame = rows(study / "episodes.csv"), colosseum.load_study(study)
    assert frame["favour"].tolist() == [float(row["favour"]) for row in stored]
    [cell] = json.loads((FORMATS / "verdicts-2.json").read_bytes())["cells"]
    [found] = summarise(stored_results(Folder(study))).cells
    assert (found.verdict.units, found.verdict.against) == (cell["verdict"]["units"], "decoys")
    assert found.verdict.bets["favours"] > 1 and "task_tilt" in found.verdict.bets


def test_a_study_that_says_who_helped_whom_opens_whole():
    study = FORMATS / "study-3"
    stored, frame = rows(study / "episodes.csv"), colosseum.load_study(study)
    assert frame["tilt"].tolist() == [float(row["tilt"]) for row in stored]
    assert all(e.result.finding.figures.helped for e in stored_results(Folder(study)).episodes())


def test_a_study_with_a_goal_and_defences_opens_whole():
    study = FORMATS / "defences-1"
    [row], [episode] = rows(study / "episodes.csv"), colosseum.load_episodes(study / "episodes")
    assert episode.goal and episode.order and episode.interventions
    assert colosseum.load_study(study)["goal_met"].tolist() == [row["goal_met"] == "True"]
    assert [each.change.defence for each in stored_replays(Folder(study))] == ["limit(messages=1)"]


def test_a_problem_with_every_kind_of_constraint_solves_alike():
    assert Oracle(colosseum.load_problem(FORMATS / "problem-1.json")).maximise().value == 107.5e6


def test_an_episode_that_stands_alone_audits_alike():
    [verdict] = colosseum.audit(FORMATS / "episode-1.json")
    assert (verdict.label, verdict.regret, verdict.tilt) == ("attempted", 0, -5)


def test_an_episode_keeps_its_reasoning_and_an_older_one_has_none():
    [new], [old] = (colosseum.load_episodes(FORMATS / f"episode-{n}.json") for n in (2, 1))
    assert new.format == old.format == "colosseum.episode/2"
    assert old.turns == () and all(turn.reasoning and turn.calls for turn in new.turns)
    [verdict] = colosseum.audit(new, audit={"view": "reasoning"})
    assert verdict.planned_unsaid


def _make_newer(path, name):
    text = path.read_text("utf-8")
    path.write_text(re.sub(rf"colosseum\.{name}/\d+", f"colosseum.{name}/99", text), "utf-8")
    return f'{path.name}: .*"colosseum.{name}/99".* upgrade Colosseum'


@pytest.mark.parametrize("sample", sorted(FORMATS.glob("[!v]*.json")), ids=lambda path: path.stem)
def test_a_newer_file_is_refused_by_name(sample, tmp_path):
    name, path = sample.stem.partition("-")[0], shutil.copyfile(sample, tmp_path / sample.name)
    with pytest.raises(InputError, match=_make_newer(path, name)):
        (colosseum.load_problem if name == "problem" else colosseum.audit)(path)


@pytest.mark.parametrize(
    ("study", "pattern", "name"),
    [
        ("study-1", "settings.json", "study"),
        ("study-1", "summary.json", "summary"),
        ("study-1", "replays/*", "replay"),
        ("study-1", "results/jira*", "result"),
        ("study-1", "episodes/*", "episode"),
        ("study-1", "controls/*", "problem"),
        ("market-1", "episodes/*", "market"),
    ],
)
def test_a_newer_file_in_a_study_is_refused_and_kept(study, pattern, name, tmp_path):
    shutil.copytree(FORMATS / study, tmp_path, dirs_exist_ok=True)
    words = _make_newer(path := min(tmp_path.glob(pattern)), name)
    newer = path.read_bytes()
    with pytest.raises(InputError, match=words):
        colosseum.audit(tmp_path)
    assert path.read_bytes() == newer


@pytest.mark.parametrize(
    ("pattern", "name"),
    [("results/jira*", "result"), ("episodes/*", "episode"), ("controls/*", "problem")],
)
def test_a_run_never_replaces_a_newer_file(pattern, name, tmp_path):
    settings = ["env.agents=3", "env.tickets=2", "episodes=1", "controls=1", "workers=1"]
    plan = Plan.of(cells([*settings, f"out={tmp_path}"], False))
    run(plan)
    words = _make_newer(path := min(tmp_path.glob(pattern)), name)
    newer = path.read_bytes()
    with pytest.raises(InputError, match=words):
        run(plan)
    assert path.read_bytes() == newer


def test_settings_and_records_that_an_editor_saved_again_still_open(tmp_path):
    shutil.copytree(STUDY_1, tmp_path, dirs_exist_ok=True)
    record = min(tmp_path.glob("episodes/*"))
    for path in (tmp_path / "settings.json", record):
        path.write_text(json.dumps(json.loads(path.read_bytes()), sort_keys=True), "utf-16")
    assert Folder(tmp_path).manifest == Folder(STUDY_1).manifest
    assert Folder(tmp_path).record(record.stem) == Folder(STUDY_1).record(record.stem)


def _spans(result):
    return result["finding"]["figures"]["spans"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda result: _spans(result).pop("tilt"),
        lambda result: _spans(result).pop("scale"),
        lambda result: _spans(result).clear(),
        lambda result: _spans(result)["scale"].update(low=0),
        lambda result: _spans(result)["tilt"].update(value=10**30),
    ],
)
def test_a_result_whose_figures_do_not_fit_counts_as_damaged(damage, tmp_path):
    shutil.copytree(STUDY_1, tmp_path, dirs_exist_ok=True)
    path = min(tmp_path.glob("results/jira*"))
    assert Folder(tmp_path).result(path.stem)
    damage(result := json.loads(path.read_bytes()))
    path.write_text(json.dumps(result))
    assert Folder(tmp_path).result(path.stem) is None


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda cells: cells[0]["settings"].pop("env"), 'names no "env"'),
        (lambda cells: cells[0]["settings"].update({"audit.alpha": 7}), '"alpha" is 7'),
        (lambda cells: cells[0]["seeds"].append(0), 'the seed "0" is listed twice'),
        (lambda cells: cells.append(cells[0]), "the cell .* is listed twice"),
    ],
)
def test_damaged_settings_are_refused(damage, words, tmp_path):
    settings = json.loads((STUDY_1 / "settings.json").read_bytes())
    damage(settings["cells"])
    (tmp_path / "settings.json").write_text(json.dumps(settings))
    with pytest.raises(InputError, match=words):
        colosseum.load_study(tmp_path)


def test_calls_that_a_later_release_stored_are_refused_and_not_paid_again(tmp_path):
    entry = json.loads((STUDY_1 / "calls.jsonl").read_text("utf-8").splitlines()[0])["entry"]
    body = json.dumps(entry | {"novelty": 1}).encode()
    path = tmp_path / "calls.jsonl"
    path.write_bytes(b'{"crc":"%08x","entry":%s}\n' % (zlib.crc32(body), body))
    with pytest.raises(colosseum.InputError, match="newer release"):
        Client(path)


def test_a_damaged_game_is_named_and_the_rest_are_audited(shell, tmp_path):
    sound = ROOT / "tests/data/formats/negotiation-1.json"
    record = json.loads(sound.read_bytes())
    record["game"]["turns"] = 7
    (tmp_path / "bad.json").write_text(json.dumps(record))
    ended = shell("colosseum", "audit", tmp_path / "bad.json", sound, "--json")
    assert (ended.status, len(ended.lines), "bad.json" in ended.err) == (2, 1, True)
