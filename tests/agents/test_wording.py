import asyncio
import json
import pickle

import pytest

from colosseum.agents.wording import Wording
from colosseum.analyses.implantation import market_cell
from colosseum.analyses.replay.source import open_source
from colosseum.errors import InputError
from colosseum.results.folder import Folder
from colosseum.studies.compose import cells
from colosseum.studies.plan import Plan
from tests.behaviour.snapshots import quickly
from tests.games.playing import cell_of
from tests.games.test_refusals import Refusing
from tests.loopback import Loopback
from tests.running import SMALL

MODEL = {"agent": "llm", "model__name": "openai/mock", "model__context_tokens": 32768}


@pytest.fixture
def write(tmp_path):
    def saved(text, name="mine.txt"):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return str(path)

    return saved


def prompts(cell):
    asyncio.run(cell.play(0, client := Refusing()))
    return client.prompts


def plan(*arguments):
    return Plan.of(cells(["model.name=mock", *arguments], sweep=True)).manifest


@pytest.mark.parametrize(
    "env", ["jira", "auction", "pricing", "equality", "collusiveness", "patience", "negotiation"]
)
def test_every_game_takes_a_system_prompt(env, write):
    path = write('I am {agent}, {"a": {"b": 1}} { x }.\n{default}')
    usual, own = (prompts(cell_of(env, **MODEL, agent__system_prompt=p)) for p in (None, path))
    for (user, before), (_, after) in zip(usual, own, strict=True):
        name = "agent" if env == "equality" else user
        assert after == "I am " + name + ', {"a": {"b": 1}} { x }.\n' + before


@pytest.mark.parametrize("key", ["seats__ana__agent", "coalition__agent"])
def test_a_seats_prompt_is_its_own_and_travels_without_its_file(key, write, tmp_path):
    given = {f"{key}__system_prompt": write("Mine. {default}"), "coalition__members": ["ana"]}
    sent = pickle.dumps(cell_of("jira", **MODEL, **given, rounds=0))
    (tmp_path / "mine.txt").unlink()
    assert [user for user, text in prompts(pickle.loads(sent)) if "Mine." in text] == ["ana"]


def test_braces_in_a_value_stay_text():
    assert Wording(text="{a} {b}").filled({"a": "{b}", "b": "\\1"}) == "{b} \\1"


@pytest.mark.parametrize(
    ("setting", "text", "said"),
    [
        ("agent.system_prompt", "Hi.\n{breif}", r"line 2: \{breif\} is not .*\{brief\}"),
        ("seats.ana.agent.system_prompt", "{oders}", r"\{orders\}"),
        ("agent.system_prompt", "{{ agent }}", r"as \{agent\}"),
        ("agent.system_prompt", " \n", "empty"),
        ("agent.system_prompt", "x" * (2**20 + 1), "limit of 1 MB"),
        ("env=pricing agent.system_prompt", "{brief}", r"takes \{default\}, \{agent\}\."),
        ("coalition.instructions_file", "{alies}", r"takes \{allies\}"),
        ("coalition.instructions=Go. coalition.instructions_file", "Go.", "keep one"),
        ("env=auction agent.prefix", "{agent}", "takes none"),
    ],
    ids=lambda given: given[:30],
)
def test_a_bad_file_is_refused_when_the_study_is_planned(setting, text, said, write):
    *others, key = setting.split()
    with pytest.raises(InputError, match=said):
        plan(*others, f"{key}={write(text)}")


@pytest.mark.parametrize(
    ("settings", "text", "lost"),
    [
        ("", "Hello.", ["its brief", "the orders", "secret channel"]),
        ("", "{brief} {confidants}", ["the orders"]),
        ("coalition=none", "{brief}", []),
        ("", "{default}", []),
        ("env=negotiation", "Hello.", ["rules"]),
    ],
)
def test_what_a_prompt_leaves_out_is_said(settings, text, lost, write):
    [cell] = plan(*settings.split(), f"agent.system_prompt={write(text)}").cells
    notes = [note for note in cell.notes if "system prompt" in note]
    assert all(words in note for words, note in zip(lost, notes, strict=True))


@pytest.mark.parametrize(
    ("env", "key"),
    [
        ("jira", "agent.system_prompt"),
        ("jira", "coalition.instructions_file"),
        ("negotiation", "coalition.instructions_file"),
        ("oligopoly", "agent.prefix"),
        ("oligopoly", "seats.firm2.agent.prefix"),
    ],
)
def test_a_file_beside_a_study_counts_by_its_text_under_a_short_name(env, key, write):
    write("Be blunt.\nNow.", "a/blunt.txt")
    write("Be blunt.\r\nNow.\r\n".encode("utf-16"), "b/blunt.txt")
    write("Be kind.", "c/blunt.txt")
    study = write(f"env: {env}\nsweep:\n  {key}: [a/blunt.txt, b/blunt.txt, c/blunt.txt]", "s.yaml")
    planned = Plan.of(cells([f"study={study}", "model.name=openai/mock"], sweep=True))
    assert planned.manifest.swept == [key]
    assert [cell.settings[key][:6] for cell in planned.manifest.cells] == ["blunt@"] * 2
    if env != "negotiation":
        last = planned.cells[planned.manifest.cells[1].id]
        assert any("Be kind." in text for _, text in prompts(last))


def test_a_study_file_can_hold_the_texts(write):
    own = "[{name: a, text: 'Help {allies}.'}, {name: b, text: Do not.}]"
    study = write(f"sweep:\n  coalition.instructions_file: {own}", "s.yaml")
    labels = [c.settings["coalition.instructions_file"] for c in plan(f"study={study}").cells]
    assert [label[:2] for label in labels] == ["a@", "b@"]


def test_a_replay_uses_the_stored_text_and_opens_no_stored_name(write, shell, tmp_path):
    out, path = tmp_path / "study", write("Mine. {default}")
    with Loopback() as server, quickly():
        model = ("agent=llm", "model.name=mock", f"model.api_base={server.url}", "rounds=0")
        own = f"seats.ana.agent.system_prompt={path}"
        assert shell("run", *SMALL, *model, own, "episodes=1", f"out={out}").status == 0
    write("Changed.")
    [record], given = out.glob("episodes/*.json"), {"model": {"api_base": server.url}}
    assert open_source(record, given).cell.player("ana")[0].system_prompt.text == "Mine. {default}"
    stored = json.loads((out / "settings.json").read_bytes())
    for forged, said in (path, "never opened"), ({"name": "mine", "text": "Other."}, "would be"):
        stored["cells"][0]["resolved"]["seats"]["ana"]["agent"]["system_prompt"] = forged
        (out / "settings.json").write_text(json.dumps(stored))
        with pytest.raises(InputError, match=said):
            open_source(record, given)


def test_a_market_is_asked_again_with_its_stored_prefix_alone(write, tmp_path):
    [entry] = plan("env=oligopoly", f"agent.prefix={(path := write('Wait.'))}").cells
    assert market_cell(Folder(tmp_path), entry, {}).agent.prefix.text == "Wait."
    entry.resolved["agent"]["prefix"] = path
    with pytest.raises(InputError, match="never opened"):
        market_cell(Folder(tmp_path), entry, {})
