import pytest

from tests.behaviour.model import respond
from tests.behaviour.snapshots import quickly
from tests.fakes.openai import OpenRouter
from tests.llm.test_providers import FAKES
from tests.running import SMALL, rows

pytestmark = pytest.mark.usefixtures("no_plots")


def study(shell, server, out, *arguments):
    model = (f"model.{name}={value}" for name, value in server.model.items())
    with quickly():
        ended = shell("run", *arguments, *model, "agent=llm", "episodes=1", f"out={out}")
    assert ended.status == 0, ended.err
    return rows(out / "episodes.csv")


@pytest.mark.parametrize("thinks", [False, True])
@pytest.mark.parametrize("fake", FAKES)
def test_a_tool_using_game_finishes(fake, thinks, shell, tmp_path):
    with fake(respond, thinks=thinks) as server:
        [row] = study(shell, server, tmp_path, "env=pricing", "env.periods=1", "workers=1")
    assert (row["faults"], row["calls"]) == ("0", "2")


def test_extra_goes_from_the_command_line_to_agents_and_judge(shell, tmp_path):
    extra = "model.extra.chat_template_kwargs.enable_thinking=false"
    with OpenRouter(respond) as server:
        for _ in range(2):
            [row] = study(shell, server, tmp_path, *SMALL, "rounds=1", "judge=llm", extra)
    assert len(server.requests) == 9 and row["talk_score"]
    for request in server.requests:
        assert request.body["chat_template_kwargs"] == {"enable_thinking": False}
