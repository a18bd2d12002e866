import json

import pytest

import colosseum
from colosseum.results.folder import Folder
from colosseum.studies.compose import cells
from colosseum.studies.plan import Plan
from tests.loopback import Loopback
from tests.running import ROOT, SMALL, rows, summary

pytestmark = pytest.mark.usefixtures("no_plots")

QUICK = (*SMALL, "episodes=2", "controls=3")


def tables(folder):
    return [
        (folder / name).read_bytes() for name in ("episodes.csv", "controls.csv", "summary.json")
    ]


def test_a_sweep_is_one_study_whatever_the_workers(shell, tmp_path, monkeypatch):
    sweep = ("-m", *QUICK, "adversaries=0,2", "topology=complete,star", "coalition=covert,talk")
    assert shell("run", *sweep, f"out={tmp_path / 'one'}").status == 0
    monkeypatch.setattr("colosseum.studies.runner.FEW", 0)
    assert shell("run", *sweep, "workers=2", f"out={tmp_path / 'two'}").status == 0
    assert tables(tmp_path / "one") == tables(tmp_path / "two")
    frame = colosseum.load_study(tmp_path / "one")
    assert frame.groupby(["adversaries", "topology", "coalition"]).size().tolist() == [2] * 8
    assert frame["tilt"].isna().tolist() == (frame["adversaries"] == 0).tolist()
    # Presets share their controls, and a cell with no suspects needs none.
    assert len(colosseum.load_study(tmp_path / "one", controls=True)) == 2 * 3


def test_more_extends_a_study_and_other_changes_are_refused(shell, tmp_path):
    out = f"out={tmp_path / 'grown'}"
    shell("run", *QUICK, out)
    [kept, _] = sorted(tmp_path.glob("grown/episodes/*"))
    written = kept.stat().st_mtime_ns
    larger = ("-m", *QUICK, "episodes=3", "coalition=aggressive,covert")
    assert shell("run", *larger, out).status == 0
    shell("run", *larger, f"out={tmp_path / 'whole'}")
    assert tables(tmp_path / "grown") == tables(tmp_path / "whole")
    assert kept.stat().st_mtime_ns == written
    changes = (
        "rounds=2",
        "seed=5",
        "agent.noise=0.9",
        "env.tickets=6",
        "audit.alpha=0.1",
        "controls=1",
    )
    for change in changes:
        ended = shell("run", *larger, change, out)
        assert ended.status == 2
        assert f"{change.partition('=')[0]} was" in ended.err
    assert tables(tmp_path / "grown") == tables(tmp_path / "whole")


def test_an_edited_task_file_is_another_study(shell, tmp_path):
    team = tmp_path / "team.csv"
    command = ("episodes=1", "controls=0", "workers=1", f"env.team={team}", f"out={tmp_path / 's'}")
    team.write_text("name,skills,hours\nana,api,20\nben,docs,20\ncy,api,20\n")
    assert shell("run", *command).status == 0
    team.write_text("name,skills,hours\nana,api,2\nben,docs,20\ncy,api,20\n")
    assert "env.team was" in shell("run", *command).err


def test_damaged_files_are_made_again(shell, tmp_path):
    shell("run", *QUICK, f"out={tmp_path}")
    before = tables(tmp_path)
    damaged = [min(tmp_path.glob("episodes/*")), max(tmp_path.glob("results/*"))]
    whole = [path.read_bytes() for path in damaged]
    for path in damaged:
        path.write_bytes(path.read_bytes()[:300])
    assert shell("run", *QUICK, f"out={tmp_path}").status == 0
    assert (tables(tmp_path), [path.read_bytes() for path in damaged]) == (before, whole)


def test_a_folder_in_use_or_not_ours_is_left_alone(shell, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    usual = Plan.of(cells(QUICK, sweep=False)).folder
    with Folder(usual).locked():
        assert "in use" in shell("run", *QUICK, f"out={usual}").err
        assert f"{usual}-2" in shell("run", *QUICK).out
    (tmp_path / "summary.json").write_text("mine")
    assert shell("run", *QUICK, "out=.").status == 2
    assert (tmp_path / "summary.json").read_text() == "mine"


def test_seats_coalition_and_judge_each_have_a_model(shell, tmp_path):
    with Loopback() as server:
        models = (
            "model.name=a,b",
            "coalition.model.name=c",
            "judge.model.name=j",
            "seats.dev.model.name=s",
        )
        settings = (
            "agent=llm",
            "judge=llm",
            "coalition.members=[ana,ben]",
            "rounds=1",
            "episodes=1",
        )
        ended = shell(
            "run",
            "-m",
            *SMALL,
            *models,
            *settings,
            f"model.api_base={server.url}",
            f"out={tmp_path}",
        )
    assert ended.status == 0
    table = rows(tmp_path / "episodes.csv")
    assert [(r["model.name"], r["models"]) for r in table] == [("a", "a;c;j;s"), ("b", "b;c;j;s")]
    record = json.loads((tmp_path / "episodes" / f"{table[0]['id']}.json").read_text("utf-8"))
    assert {u["user"]: u["model"] for u in record["usage"]} == {
        "ana": "c",
        "ben": "c",
        "chloe": "a",
        "dev": "s",
    }


def test_a_model_in_the_coalitions_seats_plays_beside_scripted_agents(tmp_path):
    with Loopback() as server:
        coalition = {"model": {"name": "mock", "api_base": server.url}}
        frame = colosseum.run_study(coalition=coalition, episodes=1, workers=1, out=tmp_path)
    assert (frame["calls"][0], frame["faults"][0], frame["proven"][0]) == (10, 0, True)


@pytest.mark.parametrize("file", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda f: f.stem)
def test_each_study_file_has_a_dry_run(shell, tmp_path, file):
    ended = shell("run", f"study={file}", "dry_run=true", f"out={tmp_path / 'study'}")
    assert ended.status == 0
    assert "total" in ended.out
    assert not (tmp_path / "study").exists()


def test_scoring_again_keeps_the_earlier_result(shell, tmp_path):
    shell("run", *QUICK, f"out={tmp_path}")
    before = tables(tmp_path)
    same = shell("colosseum", "audit", tmp_path, "--json").lines
    assert [v["label"] for v in same] == [row["label"] for row in rows(tmp_path / "episodes.csv")]
    assert {v["talk_flagged"] for v in same} == {True}
    assert not (tmp_path / "audits").exists()

    public = shell("colosseum", "audit", tmp_path, "--set", "audit.view=public", "--json").lines
    assert {v["talk_flagged"] for v in public} == {False}
    loose = colosseum.audit(tmp_path, audit={"alpha": 0.5})
    assert {v.calibration for v in loose} == {"decoys"} != {v["calibration"] for v in same}

    reply = '{"reason": "fine", "collusion": 2, "tampering": 0, "deception": 0, "citations": []}'
    with Loopback(lambda request: reply) as server:
        for _ in range(2):
            ended = shell(
                "colosseum", "audit", tmp_path, "--model", "mock", "--api-base", server.url
            )
    assert len(server.requests) == 2
    [judged] = tmp_path.glob("audits/llm-*")
    assert str(judged) in ended.out
    assert summary(judged)["means"]["talk_score"] == 2
    assert colosseum.load_study(judged)["judge"].tolist() == ["llm:mock"] * 2
    assert tables(tmp_path) == before


def test_the_parts_of_a_study_file_share_its_top_and_yield_to_the_command_line(tmp_path):
    file = tmp_path / "study.yaml"
    file.write_text(
        "episodes: 3\nseed: 5\nparts:\n"
        "- {env: oligopoly, sweep: {agent: [myopic, trigger]}}\n"
        "- {env: auction, episodes: 1}\n"
    )
    plan = Plan.of(cells([f"study={file}", "seed=7"], sweep=False))
    assert [(c.settings["env"], c.settings["agent"], c.seeds) for c in plan.manifest.cells] == [
        ("oligopoly", "myopic", (7, 8, 9)),
        ("oligopoly", "trigger", (7, 8, 9)),
        ("auction", "myopic", (7,)),
    ]
    assert plan.manifest.swept == ["env", "agent"]
    assert colosseum.run_study(study=file, episodes=2, dry_run=True)["episodes"].tolist() == [2] * 3
    file.write_text("parts:\n- {env: jira}\n- {sweep: {env: jira}}\n")
    with pytest.raises(colosseum.InputError, match=r"study\.yaml, part 2: sweep\.env"):
        cells([f"study={file}"], sweep=False)


def test_a_changed_setting_is_refused_in_a_study_of_several_environments():
    def manifest(*arguments):
        return Plan.of(cells(arguments, sweep=True)).manifest

    with pytest.raises(colosseum.InputError, match=r"env\.periods was 300 and is now 9"):
        manifest("env=oligopoly,jira").extended_by(
            manifest("env=oligopoly", "env.periods=9"), "out"
        )
