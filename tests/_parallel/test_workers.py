import itertools
import operator
import os
import signal
import subprocess
import sys
from functools import partial
from types import SimpleNamespace

import pytest

from retina._parallel.workers import Crashed, Workers
from retina.errors import RetinaError

posix_only = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")

# Tasks are expressions for `eval`, so that workers need not import this module, and pytest with it.
run = eval
SEGFAULT = "__import__('ctypes').string_at(0)"
HANG_HOLDING_THE_GIL = "sum(range(10**15))"


def test_every_task_comes_back_once_with_its_own_result():
    with Workers(2) as workers:
        doubled = list(workers.map(partial(operator.mul, 2), range(300)))
        negated = list(workers.map(operator.neg, range(5)))
        assert list(workers.map(abs, [])) == []
    assert sorted(doubled) == [(n, 2 * n) for n in range(300)]
    assert sorted(negated) == [(n, -n) for n in range(5)]


def test_tasks_are_read_lazily_and_an_abandoned_map_leaves_no_stale_results():
    tasks = itertools.count()
    with Workers(2) as workers:
        list(itertools.islice(workers.map(abs, tasks), 20))
        assert next(tasks) < 30
        assert dict(workers.map(str, [1, 2, 3])) == {1: "1", 2: "2", 3: "3"}


@pytest.mark.parametrize("guilty", [SEGFAULT, HANG_HOLDING_THE_GIL])
def test_a_crash_or_hang_costs_only_the_guilty_task(guilty):
    innocent = [str(n) for n in range(20)]
    with Workers(2) as workers:
        outcomes = list(workers.map(run, [*innocent[:10], guilty, *innocent[10:]], timeout=1))
    assert len(outcomes) == 21
    outcomes = dict(outcomes)
    crashed = outcomes.pop(guilty)
    assert isinstance(crashed, Crashed)
    assert crashed.timed_out == (guilty == HANG_HOLDING_THE_GIL)
    assert outcomes == {task: int(task) for task in innocent}


def test_a_worker_killed_from_outside_costs_nothing():
    with Workers(1) as workers:
        [(_, pid)] = workers.map(run, ["__import__('os').getpid()"])
        os.kill(pid, signal.SIGTERM)
        assert dict(workers.map(abs, [-1, -2])) == {-1: 1, -2: 2}


def test_exceptions_reach_the_caller_and_printing_does_no_harm():
    with Workers(1) as workers:
        assert list(workers.map(partial(print, flush=True), ["noise"])) == [("noise", None)]
        with pytest.raises(ZeroDivisionError):
            list(workers.map(run, ["1 / 0"]))


def test_fewer_than_one_job_is_refused():
    with pytest.raises(RetinaError, match="1 or more"):
        Workers(0)


@posix_only
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_an_unguarded_script_works_and_leaves_no_orphans(tmp_path, ending):
    script = tmp_path / "unguarded.py"
    script.write_text(
        "import time\n"
        "from retina._parallel.workers import Workers\n"
        "with Workers(2) as workers:\n"
        "    for task, _ in workers.map(time.sleep, [0, 600, 600]):\n"
        "        print('working', flush=True)\n"
    )
    parent = subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert parent.stdout.readline() == b"working\n"
    parent.send_signal(getattr(signal, ending))
    # Workers share the parent's standard error, so this returns only when all of them have gone.
    output, _ = parent.communicate(timeout=30)
    assert output == b""


@pytest.mark.parametrize(
    ("free_mb", "asked", "expected"), [(9000, None, 16), (2000, None, 5), (90, None, 1), (90, 3, 3)]
)
def test_every_core_is_used_that_memory_allows(monkeypatch, free_mb, asked, expected):
    monkeypatch.setattr("retina._parallel.workers.available_cores", lambda: 16)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=free_mb << 20))
    assert Workers(asked, memory_each=350 << 20).jobs == expected
