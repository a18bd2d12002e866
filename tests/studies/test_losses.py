"""Nothing paid for is lost: kills, full disks, failing servers and spent budgets."""

import errno
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import psutil
import pytest

from colosseum import run
from tests.forking import start_forkserver, status_of, study_process
from tests.loopback import DROP, Error, Loopback, answer
from tests.running import SMALL, rows, summary

pytestmark = pytest.mark.usefixtures("no_plots")

AT_ONCE = 4
SWEEP = (
    *("-m", *SMALL, "coalition=control,aggressive", "episodes=3", "rounds=2"),
    *("model.name=mock", f"model.concurrency={AT_ONCE}", "model.backoff=0.01"),
    *("model.input_price=10", "model.output_price=30"),
)
CALLS = 2 * 3 * (4 * 3 + 1)


def command(server, folder, *more):
    return (*SWEEP, f"model.api_base={server.url}", f"out={folder}", *more)


def table(folder):
    return (folder / "episodes.csv").read_text("utf-8")


@pytest.fixture(scope="module")
def calm(tmp_path_factory, no_plots):
    """The folder of a run that nothing happens to, and the calls that it pays for."""
    folder = tmp_path_factory.mktemp("calm")
    with Loopback() as server:
        run.main(list(command(server, folder)))
    assert summary(folder)["calls"] == CALLS
    return folder, len(server.requests)


@pytest.fixture
def undisturbed(calm, tmp_path):
    """Its table and those calls, with a copy of the folder as `calm`."""
    folder, paid = calm
    shutil.copytree(folder, tmp_path / "calm")
    return table(folder), paid


def test_a_sweep_survives_kills_and_ctrl_c(shell, tmp_path, undisturbed):
    expected, paid = undisturbed
    stops = {5: signal.SIGKILL, 30: signal.SIGINT, 62: signal.SIGKILL}
    running, family = [], []

    def respond(request):
        if request.number in stops:
            process = psutil.Process(running[-1].pid)
            family.extend(process.children(recursive=True))
            process.send_signal(stops[request.number])
        return answer(request)

    with Loopback(respond, delay=0.02) as server:
        arguments = command(server, tmp_path / "study")
        for status in (-9, 130, -9):
            # So small a study would work in a thread, and leave no workers to outlive it.
            running.append(study_process(arguments, few=0) if running else study_process(arguments))
            assert status_of(running[-1]) == status
        assert shell("run", *arguments).status == 0
        repeated = len(server.requests) - paid
        assert shell("run", *arguments).status == 0
    assert table(tmp_path / "study") == expected
    assert len(server.requests) - paid == repeated <= 2 * AT_ONCE
    assert family
    _, alive = psutil.wait_procs(family, timeout=10)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


def test_a_full_disk_stops_the_study_and_loses_no_call(shell, tmp_path, undisturbed, monkeypatch):
    replace, written = Path.replace, Counter()

    def failing(self, target):
        written["files"] += 1
        if written["files"] > 4:
            raise OSError(errno.ENOSPC, "No space left on device")
        return replace(self, target)

    with Loopback() as server:
        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", failing)
            ended = shell("run", *command(server, tmp_path / "study"))
        assert (ended.status, "No space left" in ended.err) == (1, True)
        assert shell("run", *command(server, tmp_path / "study")).status == 0
    assert (table(tmp_path / "study"), len(server.requests)) == undisturbed


def test_a_fifth_of_calls_fail_and_every_failure_is_counted(shell, tmp_path, undisturbed):
    rng, failed, lock = random.Random(0), Counter(), threading.Lock()
    failures = {
        "server": Error(500),
        "rate_limit": Error(429, headers={"Retry-After": 0}),
        "connection": DROP,
    }

    def respond(request):
        with lock:
            if rng.random() >= 0.2:
                return answer(request)
            failed[cause := rng.choice(list(failures))] += 1
            return failures[cause]

    # One cell, since cells that ask the very same thing share a call and each count its failures.
    with Loopback(respond) as server:
        assert (
            shell("run", *command(server, tmp_path / "study", "coalition=aggressive")).status == 0
        )
    assert rows(tmp_path / "study/episodes.csv") == rows(tmp_path / "calm/episodes.csv")[3:]
    assert summary(tmp_path / "study")["call_errors"] == failed != {}


def test_only_what_failed_is_tried_again(shell, tmp_path, undisturbed):
    def respond(request):
        doomed = request.number >= 30 and not doomed_once
        doomed_once.extend([request] * doomed)
        return Error(500) if doomed else answer(request)

    doomed_once = []
    with Loopback(respond) as server:
        arguments = command(server, tmp_path / "study", "model.retries=0")
        ended = shell("run", *arguments)
        assert (ended.status, summary(tmp_path / "study")["faults"]) == (0, {"model": 1})
        assert "1 episodes are not finished" in ended.out
        assert shell("run", *arguments).status == 0
    assert (table(tmp_path / "study"), len(server.requests) - 1) == undisturbed


def test_a_refused_key_stops_at_once(shell, tmp_path):
    with Loopback(lambda request: Error(401, "Incorrect API key sk-hush-1234")) as server:
        ended = shell("run", *command(server, tmp_path, "model.api_key=sk-hush-1234"))
    assert (ended.status, len(server.requests) <= AT_ONCE) == (1, True)
    assert "key is missing or refused" in ended.err
    assert "sk-hush" not in ended.err + "".join(f.read_text() for f in tmp_path.glob("*.*"))


def spent(folder):
    lines = (folder / "calls.jsonl").read_text("utf-8").splitlines()
    return sum(json.loads(line)["entry"]["call"]["cost_usd"] for line in lines)


def test_a_dry_run_then_a_budget_then_the_rest(shell, tmp_path, undisturbed):
    whole = spent(tmp_path / "calm")
    with Loopback() as server:
        arguments = command(server, tmp_path / "study")
        total = next(
            x for x in shell("run", *arguments, "dry_run=true").out.splitlines() if "total" in x
        )
        _, episodes, calls, _, _, cost = total.split()
        assert (int(episodes), int(calls), server.requests) == (6, CALLS, [])
        # The estimate counts the schema and longer messages, which the mock does not bill.
        assert 1 < float(cost.lstrip("$")) / whole < 2
        for _ in range(2):
            ended = shell("run", *arguments, f"budget_usd={whole / 2}")
            assert (ended.status, "budget" in ended.err) == (1, True)
            assert whole / 4 < spent(tmp_path / "study") <= whole / 2
        assert shell("run", *arguments, f"budget_usd={whole * 2}").status == 0
    assert (table(tmp_path / "study"), len(server.requests)) == undisturbed


def test_a_dask_worker_dies_and_the_budget_holds(shell, tmp_path, undisturbed):
    import dask
    from distributed import Client, LocalCluster

    expected, paid = undisturbed
    whole = spent(tmp_path / "calm")

    def respond(request):
        if request.number == 50:
            psutil.Process(victim).kill()
        return answer(request)

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    start_forkserver()
    with (
        dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"}),
        # The scheduler would try the dead worker for 30 seconds.
        dask.config.set({"distributed.comm.timeouts.connect": "5s"}),
        patch.dict(os.environ),  # Dask leaves its workers' settings there.
        LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        Client(cluster, set_as_default=False) as client,
        Loopback(respond, delay=0.02) as server,
    ):
        victim = min(client.run(lambda: psutil.Process().pid).values())
        joined = ("executor=dask", f"executor.address={cluster.scheduler_address}")
        arguments = command(server, tmp_path / "study", *joined)
        assert shell("run", *arguments, f"budget_usd={whole / 2}").status == 1
        assert 0 < spent(tmp_path / "study") <= whole / 2
        assert shell("run", *arguments).status == 0
    assert not psutil.pid_exists(victim)
    assert table(tmp_path / "study") == expected
    assert len(server.requests) - paid <= AT_ONCE


def test_a_scripted_sweep_on_a_cluster_of_its_own_that_loses_a_worker(shell, tmp_path):
    task = tmp_path / "team.csv"
    task.write_text("name,skills,hours\nana,api,20\nben,docs,20\ncy,api,9\n")
    sweep = ("-m", f"env.team={task}", "adversaries=1,2", "episodes=12", "controls=0", "workers=2")
    shell("run", *sweep, f"out={tmp_path / 'local'}")
    arguments = [*sweep, "executor=dask", f"out={tmp_path / 'dask'}"]
    process = psutil.Popen(
        [sys.executable, "-m", "colosseum.run", *arguments], stdout=subprocess.PIPE
    )
    while not list(tmp_path.glob("dask/results/*.json")):
        assert process.poll() is None
        time.sleep(0.01)
    task.unlink()  # Workers have what they need without the file.
    next(
        p for p in process.children(recursive=True) if "spawn_main" in " ".join(p.cmdline())
    ).kill()
    process.communicate(timeout=120)
    assert process.returncode == 0
    assert table(tmp_path / "dask") == table(tmp_path / "local")
