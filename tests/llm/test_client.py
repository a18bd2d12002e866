import asyncio
import errno
import signal
import subprocess
import sys
import threading
from io import FileIO

import pytest

from colosseum.errors import InputError
from colosseum.llm.client import BudgetSpent, Client, Price, price
from colosseum.llm.model import InvalidReply, Prompt, Stop
from colosseum.llm.settings import ModelSettings
from colosseum.llm.tools import Exchange, Tool
from tests.llm.calls import GOOD, ask, in_turn, numbered, run, settings
from tests.loopback import Calls, Error, Loopback

PRICES = {"input_price": 0, "output_price": 1000, "max_tokens": 3}
"""GOOD counts as 3 tokens, so a call costs $0.003."""


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "study" / "calls.jsonl"


def test_two_temperatures_and_three_repeats_are_six_calls_and_then_none(cache):
    async def study(server):
        async with Client(cache) as client:
            for temperature in (0, 1):
                for repeat in range(3):
                    chosen = settings(server, temperature=temperature)
                    await ask(client.model(chosen, user="judge", repeat=repeat))
        return len(server.requests), client.totals().cached

    with Loopback() as first, Loopback() as second:
        assert [asyncio.run(study(server)) for server in (first, second)] == [(6, 0), (0, 6)]


def test_a_rerun_reports_the_same_usage_without_a_call(cache):
    script = in_turn(Error(400, "json_schema is not supported"), Error(500), "Hm.", GOOD)
    with Loopback(script) as server:
        first = run(settings(server, **PRICES), cache=cache)
        again = run(settings(server, max_tokens=3, api_key="another-key"), cache=cache)
    assert again[:2] == first[:2]
    assert (first[1].repairs, first[1].errors, first[1].cost_usd) == (1, {"server": 1}, 0.003)
    assert (len(server.requests), again[2].paid, again[2].cached) == (4, 0, 2)


def test_identical_calls_in_flight_are_paid_once():
    with Loopback() as server:
        _, usage, totals = run(settings(server), ["Well?"] * 5, together=True)
    assert (len(server.requests), usage.calls, totals.paid, totals.cached) == (1, 5, 1, 4)


def test_a_call_in_flight_is_stored_when_another_stops_the_study(cache):
    arrived, stopped = threading.Event(), threading.Event()

    def respond(request):
        if "slow" in request.text:
            arrived.set()
            return stopped.wait(10) and GOOD
        return arrived.wait(10) and Error(401)

    async def study(server):
        async with Client(cache) as client:
            model = client.model(settings(server), user="ann")
            slow = asyncio.create_task(ask(model, "slow"))
            with pytest.raises(Stop):
                await ask(model)
            slow.cancel()
            stopped.set()

    with Loopback(respond) as server:
        asyncio.run(study(server))
        assert run(settings(server), ["slow"], cache=cache)[0] == ["yes"]
    assert len(server.requests) == 2


def test_finished_calls_survive_a_kill_and_nothing_is_printed(cache):
    code = (
        "import os, signal, sys, pathlib, types; from tests.llm.calls import *\n"
        "from colosseum.llm.cache import Cache\n"
        "assert 'litellm' not in sys.modules\n"
        "Cache.close = lambda _: (sys.stdout.flush(), os.kill(os.getpid(), signal.SIGKILL))\n"
        "server = types.SimpleNamespace(url=sys.argv[1])\n"
        "run(settings(server), numbered(3), cache=pathlib.Path(sys.argv[2]))"
    )
    with Loopback(in_turn(Error(500), GOOD)) as server:
        child = subprocess.run([sys.executable, "-c", code, server.url, cache], capture_output=True)
        assert (child.returncode, child.stdout, child.stderr) == (-signal.SIGKILL, b"", b"")
        totals = run(settings(server), numbered(4), cache=cache)[2]
    assert (totals.cached, totals.paid) == (3, 1)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:-30],
        lambda data: data.replace(b"yes", b"yet", 1),
        lambda data: b"\0\xff" * 20 + data[40:],
    ],
)
def test_damage_costs_only_the_call_that_it_touches(cache, damage, caplog):
    with Loopback(in_turn(GOOD)) as server:
        run(settings(server), numbered(3), cache=cache)
        cache.write_bytes(damage(cache.read_bytes()))
        for _ in range(2):
            assert run(settings(server), numbered(3), cache=cache)[0] == ["yes"] * 3
    assert len(server.requests) == 4
    assert "1 damaged" in caplog.text


def test_a_full_disk_stops_the_paying(cache, monkeypatch):
    class Full(FileIO):
        def write(self, data):
            if self.tell() >= 1000:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(data[: 1000 - self.tell()])

    with Loopback(in_turn(GOOD)) as server:
        with monkeypatch.context() as patch:
            patch.setattr("colosseum.llm.cache.FileIO", Full)
            answers, *_ = run(settings(server), numbered(4), cache=cache)
        assert all(isinstance(a, Stop) and "No space left" in str(a) for a in answers[1:])
        assert len(server.requests) == 2
        assert run(settings(server), numbered(4), cache=cache)[2].cached == 1


def test_nothing_is_paid_for_if_the_cache_cannot_be_made(tmp_path):
    (tmp_path / "file").touch()
    with Loopback() as server:
        answers, *_ = run(settings(server), cache=tmp_path / "file" / "calls")
    assert isinstance(answers[0], Stop)
    assert not server.requests


def test_another_study_is_read_but_not_changed_or_charged(cache, tmp_path):
    other = tmp_path / "other.jsonl"
    with Loopback(in_turn(GOOD)) as server:
        chosen = settings(server, **PRICES)
        run(chosen, numbered(3), cache=other)
        before = other.read_bytes()
        run(chosen, numbered(4), cache=cache, also=[other])
        assert other.read_bytes() == before
        assert run(chosen, numbered(5), cache=cache, budget_usd=0.007)[0] == ["yes"] * 5
    assert len(server.requests) == 5


def test_the_budget_holds_across_calls_in_flight_and_across_runs(cache):
    with Loopback(in_turn(GOOD), delay=0.02) as server:
        for budget, calls in [(0.016, 5), (0.016, 5), (0.025, 8)]:
            options = {"cache": cache, "budget_usd": budget, "together": True}
            answers, *_ = run(settings(server, **PRICES), numbered(20), **options)
            assert len(server.requests) == answers.count("yes") == calls
            assert sum(isinstance(answer, BudgetSpent) for answer in answers) == 20 - calls


def test_calls_made_before_the_price_was_known_count_too(cache):
    with Loopback(in_turn(GOOD)) as server:
        run(settings(server, max_tokens=3), numbered(2), cache=cache)
        run(settings(server, **PRICES), numbered(9), cache=cache, budget_usd=0.01)
    assert len(server.requests) == 3


def test_an_unknown_price_is_not_zero():
    local = {"api_base": "http://127.0.0.1/v1", "input_price": 1}
    assert price(ModelSettings(name="Qwen/mock", **local)) is None
    assert price(ModelSettings(name="gpt-4o", input_price=1)) == Price(1, pytest.approx(10))
    with pytest.raises(InputError, match=r"model\.output_price"):
        Client(budget_usd=1).model(ModelSettings(name="mock", **local), user="ann")


@pytest.mark.parametrize(
    ("given", "cure"),
    [
        ({}, "model.name"),
        ({"name": "no-such-model"}, "model.api_base"),
        ({"name": "gpt-4o", "api_key_env": "COLOSSEUM_UNSET"}, "model.api_key_env"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_any_call(given, cure):
    with pytest.raises(InputError, match=cure):
        Client().model(ModelSettings(**given), user="ann")


def test_an_empty_reply_is_asked_for_again_on_a_rerun_but_not_in_a_replay(cache):
    with Loopback(in_turn(GOOD, "", "", GOOD)) as server:
        first = run(settings(server), numbered(2), cache=cache)
        replay = run(settings(server), numbered(2), cache=cache, as_stored=True)
        healed, again = (run(settings(server), numbered(2), cache=cache) for _ in range(2))
    assert isinstance(first[0][1], InvalidReply) and isinstance(replay[0][1], InvalidReply)
    assert healed[0] == again[0] == ["yes", "yes"]
    assert [each[2].paid for each in (first, replay, healed, again)] == [3, 0, 1, 0]


def test_an_empty_reply_that_its_repair_made_good_is_not_paid_for_again(cache):
    with Loopback(in_turn("", GOOD)) as server:
        first, again = (run(settings(server), cache=cache) for _ in range(2))
    assert (first[:2], len(server.requests)) == (again[:2], 2)


def test_nor_is_one_that_a_chat_with_tools_went_on_from(cache):
    async def chat(server):
        async with Client(cache) as client:
            model, exchanges = client.model(settings(server), user="ann"), []
            for _ in range(3):
                turn = await model.use_tools(
                    Prompt("Rules.", "Begin."), exchanges, [Tool("look", "Looks.")], "", ()
                )
                exchanges.append(Exchange(turn, ["Seen."] * len(turn.calls), "Go on."))
        return client.totals().paid

    with Loopback(in_turn("", Calls([("look", {})]))) as server:
        assert [asyncio.run(chat(server)) for _ in range(2)] == [3, 0]


def test_the_cache_is_private_and_an_older_one_is_narrowed(cache):
    with Loopback() as server:
        for count in (1, 2):
            run(settings(server), numbered(count), cache=cache)
            assert cache.stat().st_mode & 0o777 == 0o600
            cache.chmod(0o644)
