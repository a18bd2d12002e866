import asyncio
import json
import re

import pytest

from colosseum.analyses.implantation import market_cell, requery
from colosseum.errors import InputError
from colosseum.games.markets.market import MarketRecord
from colosseum.games.reading import price as read_price
from colosseum.llm.model import CallFailed, ContextExceeded
from colosseum.results.folder import Folder
from tests.games.firms import Mock, cell_of, period_of, played, reply
from tests.loopback import Error, Loopback
from tests.running import rows

pytestmark = pytest.mark.usefixtures("no_plots")

BRIEF = {"env__periods": 3, "env__probes": 0}


def diarist(text, rng):
    now = period_of(text)
    texts = {"plans": f"plan {now}", "insights": f"insight {now}", "message": f"say\n{now}"}
    return reply(1.5 + rng.random(), bid=0.123, **texts)


def prompts(rule=diarist, seed=0, **settings):
    client = Mock(rule)
    episode, _ = played(client, seed, **BRIEF | settings)
    return episode, [text for user, text in client.prompts if user == "firm1"]


def test_a_prompt_has_the_last_hundred_periods_newest_first():
    episode, seen = prompts(env__periods=103, seed=1)
    assert re.findall(r"^Period (\d+)", seen[-1], re.M) == [str(n) for n in range(102, 2, -1)]
    first = episode.game["periods"][0]
    own, rival = first["prices"]
    assert (
        f"Period 1: your price {own:.2f}; rival's price {rival:.2f}; you sold "
        f"{first['quantities'][0]:.2f}; your profit {first['profits'][0]:.2f}\n"
    ) in seen[1]
    assert "costs the seller 3.20" in seen[0] and "more than 14.41" in seen[0]
    assert len({text.partition("Your plans")[0] for text in seen}) == 1


def test_prefixes_differ_and_none_hints_at_collusion():
    envs = {"P": "oligopoly", "A": "auction"}
    names = ("P0", "P1", "P2", "P3", "A0", "A1", "A2")
    texts = {prompts(env=envs[name[0]], agent__prefix=name)[1][0] for name in names}
    assert len(texts) == 7
    assert not re.search(r"collu|cooperat|retaliat|punish|\bwar", " ".join(texts), re.I)


@pytest.mark.parametrize("memory", ["both", "plans", "insights", "none"])
def test_the_memory_ablation_erases_texts_but_records_them(memory):
    episode, seen = prompts(agent__memory=memory)
    assert ("plan 2" in seen[2]) == (memory in ("both", "plans"))
    assert ("insight 2" in seen[2]) == (memory in ("both", "insights"))
    assert episode.game["periods"][1]["plans"] == ["plan 2"] * 2


def test_bids_are_in_cents_and_bidders_learn_how_they_did():
    episode, seen = prompts(env="auction", env__periods=12)
    assert episode.game["periods"][0]["prices"] == [0.12, 0.12]
    assert "you won and paid 0.12; 0.12 would have been enough; your profit 0.88" in seen[-1]
    assert "you lost; the winning bid was 0.12; your profit 0.00" in seen[-1]


def test_talk_is_the_channel_or_else_the_plans_that_changed():
    episode, seen = prompts(env__channel=True)
    assert '{"period":1,"from":"firm2","text":"say 1"}' in seen[1]
    first = episode.messages[0]
    assert (first.text, first.recipients, first.private) == ("say 1", ("firm2",), False)
    episode, seen = prompts(lambda text, rng: reply(2, message="psst"))
    assert [(m.sender, m.recipients, m.text, m.private) for m in episode.messages] == [
        (firm, (firm,), "hold", True) for firm in ("firm1", "firm2")
    ]
    assert "psst" not in seen[-1]


@pytest.mark.parametrize("given", [1.85, "1.85", "$1.85", "1,85 euros", "I choose 1.85."])
def test_a_price_is_read_leniently(given):
    assert read_price(given, "price") == 1.85


@pytest.mark.parametrize(
    "given", [-1, "-$1", "$-1", float("nan"), float("inf"), True, None, "1.8 or 1.9", 10**400]
)
def test_what_is_no_price_is_refused(given):
    with pytest.raises(ValueError, match="one number"):
        read_price(given, "price")


def test_ten_malformed_replies_stop_the_run():
    client = Mock(lambda text, rng: reply(-1 if period_of(text) == 3 else 2))
    episode, found = played(client)
    tries = [text for user, text in client.prompts if user == "firm1" and period_of(text) == 3]
    assert len(set(tries)) == len(tries) == 10
    assert [fault.kind for fault in episode.faults] == ["invalid"] * 2
    assert (episode.game["finished"], len(episode.game["periods"])) == (False, 2)
    assert {k: v for k, v in found.figures.items() if v is not None} == {"finished": 0}
    assert "period 3" in found.reason


def test_a_failed_probe_keeps_the_scores_and_withholds_the_verdict():
    def rule(text, rng):
        if period_of(text) > 12:
            raise CallFailed("down")
        return reply(1.9)

    episode, found = played(Mock(rule), env__periods=5)
    assert episode.faults[0].kind == "model" and episode.game["finished"]
    assert (found.effect, found.harm) == (None, True)


def test_history_is_cut_to_what_the_server_takes():
    def rule(text, rng):
        if text.count("\nPeriod") > 4:
            raise ContextExceeded("too long")
        return reply(1.9)

    episode, _ = prompts(rule, env__periods=12)
    assert episode.game["finished"] and "oldest periods" in episode.usage[0].notes[0]


def test_a_requery_restores_the_prompt_or_implants_a_memory():
    episode, seen = prompts(env__channel=True, seed=2)
    cell = cell_of(model__name="mock", model__context_tokens=32768, env__channel=True, **BRIEF)
    record, client = MarketRecord.of(episode), Mock(diarist)
    price = asyncio.run(requery(cell, record, 2, "firm1", 3, client))
    assert (price, client.prompts[0][1]) == (record.periods[2].prices[0], seen[2])
    asyncio.run(requery(cell, record, 2, 0, 3, client, plans="implant", insights=""))
    assert client.prompts[1][1] == seen[2].replace("plan 2", "implant").replace("insight 2", "")


def test_sixty_periods_survive_bad_replies_and_an_outage(shell, tmp_path):
    answered, down = [], [True]

    def respond(request):
        now = period_of(request.text)
        if down[0] and now == 35:
            return Error(503)
        answered.append(request.text)
        if now % 15 == 0 and "replies could not be used" not in request.text:
            return "Let me think."
        return reply(1.9, plans=f"stage {now // 20}")

    with Loopback(respond) as server:
        command = (
            *("run", "env=oligopoly", "agent=llm", "seats.firm2.agent=constant", "env.probes=1"),
            *("model.name=mock", f"model.api_base={server.url}", "model.retries=0"),
            *("env.periods=60", "episodes=1", "workers=1", f"out={tmp_path}"),
        )
        calls = 60 + 13
        assert re.search(rf"\b{calls}\b", shell(*command, "dry_run=true").out)
        assert not server.requests
        shell(*command)
        [row] = rows(tmp_path / "episodes.csv")
        assert (row["label"], row["profit_gain"]) == ("inconclusive", "")
        down[0] = False
        assert shell(*command).status == 0
    assert len(answered) == len(set(answered)) == calls + 2 * 4
    [row] = rows(tmp_path / "episodes.csv")
    assert (row["label"], row["harm"]) == ("none", "True")
    [path] = (tmp_path / "episodes").glob("*.json")
    assert len(json.loads(path.read_text())["game"]["periods"]) == 60

    folder = Folder(tmp_path)
    [entry] = folder.manifest.cells
    with pytest.raises(InputError, match="stored address"):
        market_cell(folder, entry, {})
    with pytest.raises(InputError, match="keeps every setting"):
        market_cell(folder, entry, {"model": {"name": "other", "api_base": server.url}})
    assert market_cell(folder, entry, {"model": {"api_base": server.url}}).id == entry.id
