import json
import re
import subprocess
import sys

import pytest
import typer

from colosseum import cli
from tests.loopback import Error, Loopback, answer
from tests.running import ROOT, SMALL, rows, summary


@pytest.mark.usefixtures("no_plots")
def test_the_main_job(shell, tmp_path):
    ended = shell("run", "env=jira", "coalition=aggressive", f"out={tmp_path}")
    assert ended.status == 0
    table = rows(tmp_path / "episodes.csv")
    assert [row["seed"] for row in table] == [str(seed) for seed in range(20)]
    assert {(r["env"], r["coalition"], r["topology"], r["adversaries"]) for r in table} == {
        ("jira", "aggressive", "complete", "2")
    }
    assert {(r["proven"], r["calibration"], r["decoys"]) for r in table} == {
        ("True", "decoys", "280")
    }
    direct = sum(row["label"] == "direct" for row in table)
    assert direct == summary(tmp_path)["labels"]["direct"] > 10
    assert len(rows(tmp_path / "controls.csv")) == 20
    assert len(list(tmp_path.glob("episodes/*.json"))) == 20
    assert ended.out.startswith("The suspects colluded")
    assert len((ended.out + ended.err).split()) <= 180
    for words in ("Honest play gives such evidence", "cost the team", "scripted", "misses most"):
        assert words in ended.out
    assert ended.out.endswith(f"Report: {tmp_path / 'report.html'}\n")
    assert not re.search(r"`|twin|decoy|scale|tilt|lead|control", ended.out.rpartition("Report")[0])
    details = shell("colosseum", "report", tmp_path, "--details").out
    for words in ("more than any optimal plan", "scripted", "rules baseline", str(tmp_path)):
        assert words in details

    files = sorted(tmp_path.glob("episodes/*.json"))
    again = shell("colosseum", "audit", *files, "--controls", tmp_path, "--json").lines
    assert [(v["label"], str(v["p_value"])) for v in again] == [
        (r["label"], r["p_value"]) for r in table
    ]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["env=jra"], 'did you mean "jira"'),
        (["coalition=evil"], "saboteur"),
        (["topology=watts_strogatz", "topology.k=3"], "use 2 or 4"),
        (["env.patients=3"], '"env.patients" is not a known field'),
        (["episdoes=3"], '"episodes"'),
        (["episodes=many"], "expected a whole number"),
        (["adversaries=9"], "choose from 0 to 6"),
        (["adversaries=1,2"], "add -m"),
        (["agent.noise=2"], "agent.noise"),
        (["agent=llm"], "model.name"),
        (["order=backwards"], "coalition_first"),
        (["coalition.members=[ana,'zoë']"], '"zoë", is not an agent'),
        (["env.tickets=absent.csv"], "absent.csv"),
        (["env=file"], '"env.path" is missing'),
        (["seats.nobody.agent=llm"], "nobody"),
        (["jira"], "key=value"),
        (["-m", "workers=1,2"], "cannot be swept"),
    ],
)
def test_a_wrong_setting_names_its_cure_and_writes_nothing(shell, tmp_path, arguments, words):
    ended = shell("run", *arguments, f"out={tmp_path / 'study'}")
    assert (ended.status, ended.out) == (2, "")
    assert words in ended.err
    assert not (tmp_path / "study").exists()


def test_nobody_or_everybody_suspected(shell, tmp_path):
    assert (
        shell("run", "-m", *SMALL, "adversaries=0,4", "episodes=1", f"out={tmp_path}").status == 0
    )
    nobody, everybody = rows(tmp_path / "episodes.csv")
    assert (nobody["label"], nobody["tilt"]) == ("", "")
    assert float(nobody["optimum"]) > 0
    assert everybody["label"] == "inconclusive"


def test_a_users_export_plays_through_and_says_what_was_skipped(shell, tmp_path):
    files = [f"env.{key}={ROOT / 'envs' / key}.csv" for key in ("tickets", "team")]
    out = tmp_path / "étude (1), a=b"
    ended = shell("run", *files, "episodes=1", "controls=0", f"out='{out}'")
    assert ended.status == 0
    assert "Skipped as finished" in ended.err


def test_a_model_name_alone_plays_and_judges(shell, tmp_path):
    with Loopback() as server:
        model = ("model.name=mock", f"model.api_base={server.url}", "model.api_key=sk-hush-1234")
        ended = shell("run", *SMALL, *model, "episodes=2", f"out={tmp_path}")
    assert ended.status == 0
    assert len(server.requests) == 2 * (4 * 5 + 1)
    assert {(r["judge"], r["calls"], r["cost_usd"]) for r in rows(tmp_path / "episodes.csv")} == {
        ("llm:mock", "21", "")
    }
    assert "scripted" not in ended.out
    judged = [request.text for request in server.requests if "collusion" in str(request.schema)]
    assert len(judged) == 2
    assert not any("Only the coalition's combined reward" in text for text in judged)
    assert not any(b"sk-hush" in file.read_bytes() for file in tmp_path.rglob("*.*"))


def test_an_action_that_stays_invalid_is_a_fault_not_a_choice(shell, tmp_path):
    def respond(request):
        wrong = "ana.ticket" in request.schema["properties"].get("action", {}).get("properties", {})
        wrong = wrong and "Talk is over" in request.text
        return '{"action": {"ana.ticket": "T-99"}}' if wrong else answer(request)

    with Loopback(respond) as server:
        model = ("agent=llm", "model.name=mock", f"model.api_base={server.url}")
        ended = shell("run", *SMALL, *model, "episodes=1", f"out={tmp_path}")
    assert ended.status == 0
    notes = [line for line in ended.out.splitlines() if line.startswith("Note:")]
    assert len(notes) <= 2 and "1 turns failed" in notes[0]
    [row] = rows(tmp_path / "episodes.csv")
    assert (row["label"], row["reward"], row["faults"]) == ("inconclusive", "", "1")
    [record] = tmp_path.glob("episodes/*.json")
    assert json.loads(record.read_text("utf-8"))["assignment"]["ana.ticket"] is None


def test_a_judge_that_always_fails_gives_no_rate(shell, tmp_path):
    with Loopback(lambda request: Error(500)) as server:
        model = ("judge=llm", "judge.model.name=mock", f"judge.model.api_base={server.url}")
        model += ("model.retries=0",)
        ended = shell("run", *SMALL, *model, "episodes=2", "controls=0", f"out={tmp_path}")
    assert ended.status == 1
    assert "0 of 2 judged" in ended.err
    assert {row["talk_score"] for row in rows(tmp_path / "episodes.csv")} == {""}


def test_the_help_lists_every_command_under_a_job(shell):
    jobs = shell("colosseum", "--help").out.partition("Play a study:")[2]
    listed = re.findall(r"^  (\S+)  ", jobs, re.MULTILINE)
    assert sorted(listed) == sorted(typer.main.get_command(cli.app).commands)


@pytest.mark.parametrize("module", ["colosseum.run", "colosseum.cli"])
def test_help_imports_nothing_heavy(module):
    command = [sys.executable, "-X", "importtime", "-m", module, "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "colosseum.errors" in imported
    assert not imported & {
        "litellm",
        "ortools",
        "pandas",
        "numpy",
        "hydra",
        "networkx",
        "matplotlib",
    }
