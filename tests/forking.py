"""Processes for tests to kill, forked from one that has imported litellm, which takes seconds."""

import multiprocessing
import signal
from multiprocessing import forkserver

from colosseum import run
from colosseum.studies import runner

PRELOADED = ["litellm", "openai.resources.chat", "distributed", __name__]


def start_forkserver():
    multiprocessing.set_forkserver_preload(PRELOADED)
    forkserver.ensure_running()


def study_process(arguments, few=runner.FEW):
    """`python -m colosseum.run`, not yet started. Above `few` episodes it has worker processes."""
    start_forkserver()
    return multiprocessing.get_context("forkserver").Process(target=_run, args=(arguments, few))


def status_of(process):
    process.start()
    process.join(120)
    return process.exitcode


def _run(arguments, few):
    # A background job inherits an ignored SIGINT, which Python would then leave so.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    runner.FEW = few
    run.main(list(arguments))
