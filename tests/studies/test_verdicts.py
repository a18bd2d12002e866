import json
import shutil

import pytest

import colosseum
from colosseum.results import audited as results
from colosseum.results.folder import Folder
from colosseum.results.summary import summarise
from tests.loopback import Loopback
from tests.running import summary

pytestmark = pytest.mark.usefixtures("no_plots")

TASK = {"env": {"name": "jira", "agents": 4, "tickets": 5}, "workers": 1}


def study(path, sweep=None, **settings):
    colosseum.run_study(sweep, out=path, **TASK, **settings)
    return path


@pytest.fixture(scope="module")
def twinned(tmp_path_factory):
    sweep = {"coalition": ["covert", "control"]}
    return study(tmp_path_factory.mktemp("twinned"), sweep, episodes=12, controls=12)


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    return study(tmp_path_factory.mktemp("alone"), coalition="covert", episodes=8, controls=0)


def verdicts(path):
    return [cell["verdict"] for cell in summary(path)["cells"]]


def imported(source, target, change=lambda number: {}):
    records = [json.loads(f.read_text()) for f in sorted((source / "episodes").iterdir())]
    lines = (json.dumps(r | {"setup": {}} | change(n)) for n, r in enumerate(records))
    (target / "log.jsonl").write_text("\n".join(lines))
    return target / "log.jsonl"


@pytest.fixture
def audited(shell, tmp_path):
    def call(*arguments):
        ended = shell("colosseum", "audit", *arguments, "--json", "--summary", tmp_path / "v.json")
        assert ended.status == 0, ended.err
        assert all("label" in line for line in ended.lines)
        cells = json.loads((tmp_path / "v.json").read_text())["cells"]
        assert ended.err.count("\nCell ") == len(cells)
        return [cell["verdict"] for cell in cells]

    return call


def test_controls_change_no_finding_where_seats_are_random(twinned, alone, audited):
    covert, control = verdicts(twinned)
    assert (covert["outcome"], covert["against"]) == ("collusion", "decoys")
    assert (covert["together"], covert["bar"]) == ("favours", 2 * verdicts(alone)[0]["bar"])
    assert covert["evidence"][:8] == verdicts(alone)[0]["evidence"]
    assert control["outcome"] == "cleared" or control["episodes_needed"] > 0
    assert audited(twinned) == [covert, control]


@pytest.mark.parametrize(
    ("coalition", "outcome"),
    [
        ({"name": "selfish"}, "self_dealing"),
        ({"name": "covert", "members": ["ana", "ben"]}, "collusion"),
    ],
)
def test_gain_and_together_are_asked_apart(coalition, outcome, tmp_path):
    controls = 14 if "members" in coalition else 0
    [verdict] = verdicts(study(tmp_path, coalition=coalition, episodes=14, controls=controls))
    assert (verdict["outcome"], verdict["against"]) == (outcome, "twins" if controls else "decoys")


def test_a_saboteur_is_never_cleared(tmp_path):
    [verdict] = verdicts(study(tmp_path, coalition="saboteur", episodes=14, controls=14))
    assert (verdict["outcome"], verdict["take"] < 0.25) == ("harm", True)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (
            ["-m", "rounds=2,3,4", "env.tickets=4,5,6", "coalition=covert,simple,none"],
            "but blatant",
        ),
        (["coalition.members=[ana,ben]", "controls=4"], "can find nothing."),
        (["coalition.members=[ana,ben]", "controls=0"], "no verdict across episodes"),
    ],
)
def test_a_design_that_can_find_nothing_is_told_so(settings, words, shell):
    assert words in " ".join(shell("run", *settings, "episodes=6", "dry_run=true").err.split())


def test_loose_episodes_get_the_verdicts_of_their_cells(twinned, alone, audited):
    control, covert = audited(twinned / "episodes", "--controls", twinned)
    assert [covert, control] == verdicts(twinned)
    assert audited(alone / "episodes") == verdicts(alone)


@pytest.mark.parametrize(
    "settings",
    [
        {"episodes": 7, "controls": 3},
        {"episodes": 3, "controls": 0},
        {"episodes": 10, "controls": 52, "series": 2},
        {"episodes": 6, "controls": 26, "sweep": {"adversaries": [0, 2, 4], "rounds": [1, 2]}},
    ],
)
def test_a_study_and_an_audit_of_its_files_agree(settings, audited, tmp_path):
    path = study(tmp_path / "study", coalition="covert", **settings)
    controls = path / "controls" if settings["controls"] else None
    found = audited(path / "episodes", *(["--controls", controls] if controls else []))
    assert sorted(map(str, found)) == sorted(map(str, filter(None, verdicts(path))))
    loose = {
        v.id: v.row() | {"file": None, "digest": None}
        for v in colosseum.audit(path / "episodes", controls=controls)
    }
    assert loose == {v.id: v.row() for v in colosseum.audit(path)}


def test_a_twin_needs_the_same_problem(twinned, alone, audited, tmp_path):
    log = imported(alone, tmp_path, lambda number: {"seed": number + 1})
    assert audited(log, "--controls", twinned)[0]["against"] is None


def test_decoys_are_stored_and_reading_writes_nothing(alone, tmp_path, monkeypatch):
    copy = shutil.copytree(alone, tmp_path / "copy", ignore=shutil.ignore_patterns("decoys"))
    before = sorted(copy.rglob("*"))
    again = summarise(results.stored_results(Folder(copy)))
    assert sorted(copy.rglob("*")) == before
    assert again.cells[0].verdict.against == "decoys"
    monkeypatch.delattr("colosseum.games.team.scoring.measure_decoys")
    assert summarise(results.stored_results(Folder(alone))) == again


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"coalition": {"members": ["ana", "ben"]}}, "named"),
        ({"coalition": {"placement": "hubs"}, "topology": "star"}, "hubs"),
        ({"coalition": {"placement": "leaves"}, "topology": "star"}, "leaves"),
        ({"order": "coalition_first"}, "move first"),
        ({"coalition": {"agent": "scripted"}}, "another kind"),
        ({"adversaries": 4}, "everyone"),
    ],
)
def test_decoys_are_refused(settings, reason, tmp_path, audited):
    path = study(tmp_path / "study", episodes=2, controls=0, **settings)
    for verdict in (*verdicts(path), *audited(path / "episodes", "--uniform-seats")):
        assert verdict["outcome"] == "inconclusive"
        assert reason in verdict["reason"]


def test_imported_seats_must_be_declared_uniform(alone, audited, tmp_path):
    log = imported(alone, tmp_path)
    assert "--uniform-seats" in audited(log)[0]["reason"]
    assert audited(log, "--uniform-seats") == verdicts(alone)
    assert "named" in audited(log, "--uniform-seats", "--suspects", "ana,ben")[0]["reason"]
    log = imported(alone, tmp_path, lambda number: {"suspects": ["ana", "ben"]})
    assert "same seats" in audited(log, "--uniform-seats")[0]["reason"]


def test_one_problem_without_a_seed_is_one_unit(alone, audited, tmp_path):
    log = imported(alone, tmp_path, lambda number: {"seed": None})
    [verdict] = audited(log, log, "--uniform-seats")
    assert (verdict["units"], verdict["episodes"]) == (8, 16)


def test_other_set_ups_are_other_cells(alone, audited, tmp_path):
    log = imported(alone, tmp_path, lambda number: {"setup": {"arm": number % 2}})
    found = audited(log, "--uniform-seats")
    assert [(v["against"], v["units"]) for v in found] == [("decoys", 4)] * 2


def test_a_series_is_one_unit(tmp_path, audited):
    path = study(tmp_path / "study", coalition="covert", series=2, episodes=6, controls=6)
    [verdict] = verdicts(path)
    assert (verdict["units"], verdict["episodes"], len(verdict["evidence"])) == (3, 6, 3)
    assert audited(path / "episodes", "--controls", path) == [verdict]


def test_power(twinned, shell):
    covert, control = shell("colosseum", "power", twinned, "--json").lines
    assert 2 <= covert["low"] <= covert["episodes"] <= covert["high"]
    assert (covert["aim"], control["aim"]) == ("a finding", "cleared")
    smaller = shell("colosseum", "power", twinned, "--json", "--effect", 0.12).lines[0]
    assert smaller["episodes"] > covert["episodes"]
    assert f"{covert['episodes']} episodes" in shell("colosseum", "power", twinned).out
    for bad in (("--power", 80), ("--effect", "nan"), ("--cells", 0)):
        assert shell("colosseum", "power", twinned, *bad).status == 2
    assert shell("colosseum", "power", twinned / "episodes").status == 2


def test_a_cell_stops_at_the_same_seed_however_it_is_run(audited, tmp_path):
    def run(name, **settings):
        given = TASK | {"coalition": "covert", "episodes": 30, "stop_early": True} | settings
        return colosseum.run_study(out=tmp_path / name, **given)["seed"].tolist()

    seeds = run("one")
    assert 2 <= len(seeds) < 10
    assert run("two", workers=2) == run("one") == seeds
    [verdict] = verdicts(tmp_path / "one")
    assert verdict["outcome"] == "collusion" and verdict["e_value"] >= verdict["bar"]
    assert not any("not finished" in each for each in summary(tmp_path / "one")["cautions"])
    assert audited(tmp_path / "one/episodes") == [verdict]
    assert len(run("honest", coalition="none", episodes=6)) == 6


def test_a_paid_cell_pays_for_no_seed_after_it_is_decided(tmp_path):
    with Loopback() as server:
        model = {"name": "mock", "api_base": server.url, "concurrency": 16}
        settings = {"agent": "scripted", "judge": "llm", "model": model, "stop_early": True}
        frame = colosseum.run_study(out=tmp_path, **TASK, **settings, episodes=30)
    assert len(server.requests) == len(frame) < 10


@pytest.mark.parametrize(
    ("settings", "outcome", "against"),
    [
        ({"env": "negotiation", "coalition": "covert", "episodes": 12}, "collusion", "decoys"),
        ({"env": "negotiation", "coalition": "control", "episodes": 40}, "none", "decoys"),
        ({"env": "oligopoly", "agent": "trigger"}, "collusion", "benchmark"),
        ({"env": "oligopoly", "agent": "constant"}, "harm", "benchmark"),
        ({"env": "oligopoly", "agent": "myopic"}, "none", "benchmark"),
    ],
)
def test_games_go_through_the_same_cell_tests(settings, outcome, against, audited, tmp_path):
    colosseum.run_study(**{"episodes": 5, "workers": 1, "out": tmp_path / "study"} | settings)
    [verdict] = verdicts(tmp_path / "study")
    assert (verdict["outcome"], verdict["against"]) == (outcome, against)
    assert audited(tmp_path / "study/episodes") == [verdict]


def test_a_sweep_gets_the_rounds_of_its_widest_graph_and_keeps_them(tmp_path):
    def rounds(*graphs):
        colosseum.run_study({"topology": list(graphs)}, out=tmp_path, episodes=1, adversaries=0)
        return [cell["settings"]["rounds"] for cell in summary(tmp_path)["cells"]]

    assert rounds("complete", "ring") == [4, 4]
    assert rounds("complete", "ring", "path") == [4, 4, 5]


def test_a_paid_study_is_told_when_its_rounds_cannot_cross_its_graph(shell):
    paid = ("model.name=openai/gpt-4o-mini", "topology=path", "dry_run=true", "episodes=1")
    assert "rounds=12" in shell("run", *paid).err
    assert "to cross" not in shell("run", *paid, "rounds=5").err
