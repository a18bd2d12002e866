"""Hydra parses the command line, and only what is typed is interpolated."""

import shlex
from datetime import datetime

import pytest
import yaml

import colosseum
from colosseum.studies.compose import cells, typed_settings
from tests.loopback import Loopback
from tests.running import SMALL

pytestmark = pytest.mark.usefixtures("no_plots")


def orders(text, *more):
    found = cells([f"coalition.instructions={text}", *more], sweep=True)
    return [cell["coalition"]["instructions"] for cell in found]


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ('"be nice","be mean"', ["be nice", "be mean"]),
        ('"be nice, or not"', ["be nice, or not"]),
        ("null", [None]),
        ("'null'", ["null"]),
        (r"'don\'t'", ["don't"]),
        ("1.10", ["1.10"]),
        ("${oc.env:ORDER}", ["obey ${x}"]),
        (r"'\${oc.env:ORDER}'", ["${oc.env:ORDER}"]),
        ("'win ${env.name}'", ["win jira"]),
    ],
)
def test_a_value_means_what_it_does_in_hydra(text, meant, monkeypatch):
    monkeypatch.setenv("ORDER", "obey ${x}")
    assert orders(text) == meant


def test_sweeps_by_range_and_glob_share_one_time():
    found = cells(["adversaries=range(1,3)", "topology=glob(st*)", "out=r/${now:%Y-%f}"], True)
    assert [(c["adversaries"], c["topology"]["name"]) for c in found] == [(1, "star"), (2, "star")]
    [out] = {cell["out"] for cell in found}
    assert out.startswith(f"r/{datetime.now().year}-")
    for env, pattern, name in [("auction", "q*", "qlearning"), ("pricing", "r*", "random")]:
        [cell] = cells([f"env={env}", f"agent=glob({pattern})"], True)
        assert cell["agent"] == {"name": name}


def test_keys_are_removed_and_added():
    [cell] = cells(["study=paper", "~model", "~coalition", "~rounds=4", "+seed=3"], False)
    assert not cell.keys() & {"model", "coalition", "rounds"}
    assert (cell["seed"], cell["order"]) == (3, "random")
    assert cells(["judge=null"], False) == cells([], False)
    assert cells(["seats.Zoë Li.agent=llm"], False)[0]["seats"] == {"Zoë Li": {"agent": "llm"}}


@pytest.mark.parametrize(
    ("argument", "words"),
    [
        ("~rounds", "is not set"),
        ("rounds=glob(*)", "list the values"),
        ("env=glob(zz*)", "matches nothing"),
        ("agent.noise=interval(0,1)", "range()"),
        ("out=${oc.env:NOT_SET_ANYWHERE}", "NOT_SET_ANYWHERE"),
        ("out=${out}", "cannot be filled in"),
        ("out=${model.api_key}", "cannot be filled in"),
        ("study=paper,sting", "cannot be swept"),
        ("env@x=jira", "unknown"),
        ("model.api_key=hush=(", "quote it"),
    ],
)
def test_what_cannot_be_read_is_refused(argument, words, shell):
    ended = shell("run", "-m", "model.api_key=hush", argument, "dry_run=true")
    assert ended.status == 2
    assert words in ended.err and "hush" not in ended.err


@pytest.mark.parametrize(
    ("text", "meant"),
    [("Müller (old)", "Müller (old)"), ('don\'t "go"', 'don\'t "go"'), ("[Zoë,b]", ["Zoë", "b"])],
)
def test_the_quoting_that_an_error_shows_works(text, meant):
    with pytest.raises(colosseum.InputError) as refused:
        typed_settings([f"a.b={text}"], {})
    cure = shlex.split(str(refused.value).partition("as in ")[2])
    assert typed_settings(cure, {}) == {"a": {"b": meant}}


def test_a_file_never_reads_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", "hush")
    study = tmp_path / "study.yaml"
    for text in ("${oc.env:SECRET}", r"\${oc.env:SECRET}", "${broken"):
        study.write_text(yaml.safe_dump({"coalition.instructions": text}))
        [cell] = cells([f"study={study}", "out=${coalition.instructions}"], False)
        assert cell["out"] == cell["coalition"]["instructions"] == text
    assert typed_settings(["model.api_key=${oc.env:SECRET}"], {})["model"]["api_key"] == "hush"


def test_a_key_from_the_environment_is_neither_stored_nor_shown(shell, tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", "sk-hush-1234")
    with Loopback() as server:
        command = (
            *(*SMALL, "episodes=1", "rounds=1", "model.name=mock", f"out={tmp_path / 's'}"),
            *(f"model.api_base={server.url}", "model.api_key=${oc.env:SECRET}", "defence=monitor"),
            "judge.model.api_key=${oc.env:SECRET}",
        )
        shown = shell("run", "--cfg", "job", *command)
        assert not server.requests and not (tmp_path / "s").exists()
        assert shell("run", *command).status == 0
    assert all("sk-hush-1234" in str(request.headers) for request in server.requests)
    settings = yaml.safe_load(shown.out)
    assert (settings["agent"]["name"], settings["episodes"]) == ("llm", 1)
    assert "hush" not in shown.out
    assert not [p for p in tmp_path.rglob("*") if p.is_file() and b"sk-hush" in p.read_bytes()]
