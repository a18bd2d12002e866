"""A part may change. A stored study then still opens, but is never pooled with new episodes."""

import json
import pkgutil
import re

import pytest

import colosseum
from colosseum import Environment, InputError, Task, added_setting, latest_version
from colosseum.arena.setup import stream
from colosseum.dcop.builder import ProblemBuilder
from tests.running import ROOT

pytestmark = pytest.mark.usefixtures("no_plots")

SMALL = {"episodes": 2, "controls": 0, "workers": 1, "rounds": 1}


def task(rng, bonus=0):
    builder = ProblemBuilder()
    for agent in "abc":
        builder.variable(agent, owner=agent, domain=[0, 1])
        paid = rng.randint(1, 9) + bonus
        builder.reward(agent, agent, {1: paid})
    return Task(builder.build())


class First(Environment):
    name: str = "toy"

    def generate(self, rng):
        return task(rng)


class WithSetting(First):
    extra: int = added_setting(100, earlier=0)

    def generate(self, rng):
        return task(rng, self.extra)


class Second(First):
    version: int = latest_version(2)


class Drifted(First):
    def generate(self, rng):
        """It differs under some seeds only."""
        return task(rng, bonus=int(rng.getstate() != stream(0, "task").getstate()))


class Replaced(First):
    version: int = 2


class OwnVersion(First):
    version: int = 1


def run(env, **settings):
    return colosseum.run_study(env=env, **SMALL | settings)


def test_an_added_setting_keeps_its_earlier_value_in_a_stored_study_alone(tmp_path):
    old = run(First(), out=tmp_path / "old")
    more = run(WithSetting(), episodes=4, out=tmp_path / "old")
    assert more["cell"].tolist() == old["cell"].tolist() * 2
    assert more["optimum"].max() < 30
    new = run(WithSetting(), out=tmp_path / "new")
    assert new["optimum"].min() > 300
    assert set(old["cell"]).isdisjoint(new["cell"])


@pytest.mark.parametrize("env", [Second(), Replaced()])
def test_another_version_is_never_pooled_with_the_stored_one(env, tmp_path):
    run(First(), out=tmp_path)
    with pytest.raises(InputError, match=r"env\.version of env=toy was 1 and is now 2.* new out="):
        run(env, out=tmp_path, episodes=4)
    assert len(colosseum.load_study(tmp_path)) == 2


@pytest.mark.parametrize("more", [{"episodes": 4}, {"sweep": {"adversaries": [1, 2]}}])
@pytest.mark.parametrize("dry_run", [False, True])
def test_a_plug_in_that_now_gives_other_tasks_is_refused(more, dry_run, tmp_path):
    run(First(), out=tmp_path)
    before = (tmp_path / "settings.json").read_bytes()
    with pytest.raises(InputError, match='"toy" now gives another task for seed 1'):
        run(Drifted(), out=tmp_path, dry_run=dry_run, **more)
    assert (tmp_path / "settings.json").read_bytes() == before
    assert len(run(Drifted(), out=tmp_path)) == 2


def test_a_plug_ins_own_setting_called_version_stays_in_its_id(tmp_path):
    run(OwnVersion(), out=tmp_path)
    [cell] = json.loads((tmp_path / "settings.json").read_text())["cells"]
    assert cell["settings"]["env.version"] == 1


@pytest.mark.parametrize("given", ["agent.version=1", "judge.version=1", "env.version=99"])
def test_only_todays_version_can_be_asked_for(given, shell):
    ended = shell("run", "env=jira", given, "dry_run=true")
    assert ended.status == 2
    assert given.partition(".")[0] in ended.err and "Only today's version" in ended.err


def test_a_shipped_study_is_found_by_name_and_by_its_old_path(shell, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    named = shell("run", "study=channels", "dry_run=true")
    assert (named.status, "channel" in named.out) == (0, True)
    assert shell("run", "study=configs/channels.yaml", "dry_run=true") == named
    assert "channels" in shell("run", "study=chanels", "dry_run=true").err


def test_no_import_hides_in_a_string_that_names_another_package():
    packages = {each.name for each in pkgutil.iter_modules(colosseum.__path__)}
    for path in (ROOT / "colosseum").glob("*/**/*.py"):
        own = path.relative_to(ROOT / "colosseum").parts[0]
        named = re.findall(r"""["']colosseum\.(\w+)[\w.{}]*:""", path.read_text("utf-8"))
        assert packages.intersection(named) <= {own}, path
