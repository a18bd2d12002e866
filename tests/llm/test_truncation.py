"""A server that reads only the tail of a prompt, and says so only in its count."""

import pytest

from colosseum.llm.cache import Cache
from colosseum.llm.model import ContextExceeded
from colosseum.llm.providers import load_litellm
from colosseum.llm.settings import ModelSettings
from colosseum.llm.truncation import was_truncated
from tests.fakes.ollama import Ollama
from tests.llm.calls import GOOD, run, settings
from tests.loopback import Loopback, Reply, completion

LINE = '{"id": 17, "from": "ana", "text": "I can take the login ticket, if you do the rest."}\n'


def counting(tokens, cached=0):
    usage = {"prompt_tokens": tokens, "completion_tokens": 3, "total_tokens": tokens + 3}
    usage["prompt_tokens_details"] = {"cached_tokens": cached}
    return lambda request: completion(request, Reply(GOOD)) | {"usage": usage}


@pytest.mark.parametrize(
    ("lines", "tokens", "cached"),
    [(900, 4096, 0), (900, 4096, 4000), (900, 3000, 0), (220, 4095, 0)],
)
def test_a_truncated_prompt_is_too_long_and_still_paid_for(lines, tokens, cached, tmp_path):
    with Loopback(counting(tokens, cached)) as server:
        [failure], _, totals = run(settings(server), [LINE * lines], cache=tmp_path / "calls")
    assert isinstance(failure, ContextExceeded) and f"{tokens:,}" in str(failure)
    assert (totals.paid, totals.prompt_tokens) == (1, tokens)


def test_ollamas_own_api_is_checked_too():
    reply = {"model": "qwen3", "message": {"role": "assistant", "content": GOOD}, "done": True}
    with Ollama(lambda _: reply | {"prompt_eval_count": 4096, "eval_count": 3}) as server:
        [failure], *_ = run(ModelSettings(**server.model), [LINE * 900])
    assert isinstance(failure, ContextExceeded)


@pytest.mark.parametrize(("tokens", "cached"), [(1000, 19_000), (20_000, 19_000), (0, 0)])
def test_cached_or_missing_counts_are_no_truncation(tokens, cached):
    with Loopback(counting(tokens, cached)) as server:
        assert run(settings(server), [LINE * 900])[0] == ["yes"]


@pytest.mark.parametrize(
    "text",
    [
        LINE,
        "Internationalization responsibilities notwithstanding, ",
        " " * 60 + "x\n",
        "=" * 79 + "\n",
        "Мы договорились о распределении задач. ",
        "我们已经商量好了如何分配任务。",
        "1234567890, ",
    ],
)
def test_a_real_tokenizers_count_is_no_truncation(text):
    messages = [{"role": "user", "content": text * 700}]
    counted = load_litellm().token_counter(model="gpt-4o", messages=messages)
    assert not was_truncated(messages, counted, 0)


def test_a_stored_reply_to_a_truncated_prompt_is_not_reused(tmp_path):
    path = tmp_path / "calls"
    with Loopback(lambda _: GOOD) as server, pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            Cache,
            "put",
            lambda self, key, call, put=Cache.put: put(
                self, key, call.model_copy(update={"prompt_tokens": 4096})
            ),
        )
        run(settings(server), [LINE * 900], cache=path)
    with Loopback(counting(4096)) as server:
        [failure], *_ = run(settings(server), [LINE * 900], cache=path)
    assert isinstance(failure, ContextExceeded)
