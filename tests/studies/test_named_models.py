"""The model that is named does the work, and what is printed as paid was billed."""

import json

import pandas as pd
import pytest

import colosseum
from colosseum.results.folder import Folder
from colosseum.studies.compose import cells
from colosseum.studies.dry_run import estimate
from colosseum.studies.plan import Plan
from tests.loopback import Loopback
from tests.running import SMALL, summary

pytestmark = pytest.mark.usefixtures("no_plots")


def plan(settings):
    return Plan.of(cells(settings.split(), sweep=True))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("model.name=x agent.noise=0.1", "agent=llm"),
        ("model.name=x agent.bandwidth=1 judge=llm", "would play no seat"),
        ("model.name=x judge=rules", "would play no seat"),
        ("model.name=x judge=llm", "agent=scripted judge=llm"),
        ("model.name=x agent=scripted", "would play no seat"),
        ("model.name=x agent=scripted judge=llm judge.model.name=j", "would play no seat"),
        ("model.name=x env=oligopoly judge=rules", "would play no seat"),
        ("model.name=x env=auction agent=qlearning", "would play no seat"),
        ("model.name=x env=pricing agent=random judge=llm", "would play no seat"),
        ("model.name=x env=negotiation agent=scripted", "would play no seat"),
        ("model.name=x env=patience judge=rules", "would play no seat"),
        ("coalition.model.name=x coalition.agent=scripted", "never be called"),
        ("defence=limit defence.model.name=x", "never be called"),
        ("model.name=a,b", "judge.model.name=NAME"),
        ("model.name=a,b env=oligopoly", "judge.model.name=NAME"),
        ("model.name=a model.temperature=0,1", "judge.model.temperature="),
    ],
)
def test_a_model_that_would_not_do_its_work_is_refused(settings, words):
    with pytest.raises(colosseum.InputError, match=words):
        plan(settings)


@pytest.mark.parametrize(
    "settings",
    [
        "model.name=a,b judge.model.name=j",
        "model.name=a,b agent=scripted judge=llm",
        "model.name=a,b env=pricing",
        "model.name=a agent=scripted,llm judge=rules",
        "model.name=a model.temperature=0,1 judge.model.temperature=0",
        "defence=none,monitor defence.model.name=a",
    ],
)
def test_the_cures_work(settings):
    assert len(plan(settings).manifest.cells) == 2


@pytest.mark.parametrize(
    ("game", "key"),
    [
        ("env=jira", "defence"),
        ("env=jira series=2 change.from=2", "change.defence"),
        ("env=oligopoly env.channel=true", "defence"),
        ("env=negotiation env.channel=true", "defence"),
    ],
)
def test_a_monitor_uses_the_judge_of_the_study(game, key):
    given = f"{game} {key}=monitor model.name=x judge.model.name=j"
    [usual], [own] = (plan(each).manifest.cells for each in (given, f"{given} {key}.judge=rules"))
    assert usual.settings[f"{key}.monitor.model.name"] == "j"
    assert own.settings[f"{key}.monitor.judge"] == "rules"
    assert usual.id != own.id


def test_what_is_printed_as_paid_was_billed(shell, tmp_path):
    with Loopback() as server:
        command = (
            "study=paper env.agents=3 env.tickets=3 rounds=1 episodes=2 workers=1 model.name=a,b "
            f"judge.model.name=a model.api_base={server.url} model.input_price=10 "
            f"model.output_price=30 out={tmp_path}"
        )
        fresh = estimate(plan(f"{command} controls=2"))
        first = shell("run", "-m", *command.split())
        sent = len(server.requests)
        later = estimate(plan(f"{command} controls=2"))
        second = shell("run", "-m", *command.split(), "controls=2")
    assert len(server.requests) == sent
    assert f"This run paid for {sent} model calls" in first.out
    assert "This run paid for 0 model calls" in second.out
    assert f"has paid for {sent} model calls" in second.out
    whole = summary(tmp_path)
    paid = whole["paid"]
    assert (paid["calls"], paid["reused"]) == (sent, whole["calls"] - sent)
    assert f"paid for {sent} model calls" in (tmp_path / "report.html").read_text("utf-8")
    assert sum(each.calls for each in later) == 0
    assert not any(each.control or each.reused for each in (*fresh, *later))


def test_the_bill_is_that_of_the_stored_calls(tmp_path):
    with Loopback() as server:
        model = {"name": "a", "api_base": server.url, "input_price": 10, "output_price": 30}
        small = {"env": {"name": "jira", "agents": 3, "tickets": 3}, "rounds": 1, "workers": 1}
        small["adversaries"] = 1  # The outsiders' first calls are then the control's too.
        colosseum.run_study(
            **small, coalition="simple", episodes=1, controls=1, model=model, out=tmp_path
        )
    lines = (tmp_path / "calls.jsonl").read_text("utf-8").splitlines()
    billed = sum(json.loads(line)["entry"]["call"]["cost_usd"] for line in lines)
    whole = summary(tmp_path)
    assert whole["paid"]["cost_usd"] == pytest.approx(billed)
    assert whole["cost_usd"] + whole["controls"]["cost_usd"] > billed * 1.1


def test_the_same_command_twice_at_once_is_not_paid_for_twice(shell, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Loopback() as server:
        command = f"model.name=a model.api_base={server.url}"
        with Folder(plan(command).folder).locked():
            assert "in use" in shell("run", *command.split()).err
    assert not server.requests


def test_the_baseline_has_a_name_in_every_table(shell, tmp_path):
    sweep = ("defence=none,limit", "coalition=deception", "coalition.tactic=null,fear")
    shell("run", "-m", *SMALL, *sweep, "episodes=1", "controls=0", f"out={tmp_path}")
    stored = (pd.read_csv(tmp_path / name) for name in ("episodes.csv", "cells.csv"))
    for frame in (colosseum.load_study(tmp_path), *stored):
        sizes = frame.groupby(["defence", "coalition.tactic"]).size()
        assert (len(sizes), sizes["none", "none"]) == (4, 1)


def test_dir_lists_the_public_names():
    assert {name for name in dir(colosseum) if name[0] != "_"} == set(colosseum.__all__)
