"""The same work on a Dask cluster on this machine's loopback interface."""

import os
import signal
import sys
import threading
from contextlib import contextmanager

import pandas as pd
import pytest

from retina._parallel.workers import Workers
from retina.data.synthetic.samples import make_samples
from retina.errors import RetinaError
from retina.screening import run as screening
from retina.study.config.schema import load_config
from retina.study.run import run_study
from tests.screening.fakes import CRASHES, FarScreener

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        worker_dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        yield cluster


@contextmanager
def killing_a_busy_worker(cluster):
    """Kill the first worker seen to hold tasks after it has finished one."""
    killed, over = [], threading.Event()

    def watch():
        while not killed and not over.wait(0.005):
            for nanny in cluster.workers.values():
                worker = cluster.scheduler.workers.get(nanny.worker_address)
                if worker and len(worker.processing) > 1 and worker.has_what:
                    os.kill(nanny.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
                    killed.append(nanny.pid)
                    break

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        over.set()
        watcher.join()
    assert killed


def test_screening_gives_the_same_rows_although_a_worker_dies(clinic, real_workers, cluster, monkeypatch):
    for number in range(12):
        clinic.add(f"{number}.jpg", dot=number % 2 == 0)
    clinic.add("far/a.jpg"), clinic.add("far/letter.pdf", b"%PDF"), clinic.add("crash.jpg", ending=CRASHES)
    here = clinic.screen(out=clinic.root / "here")
    monkeypatch.setattr(screening, "Screener", FarScreener)
    with killing_a_busy_worker(cluster):
        there = clinic.screen(scheduler=cluster.scheduler_address)
    pd.testing.assert_frame_equal(there, here)
    assert there.status.value_counts().to_dict() == {"scored": 13, "skipped": 1, "error": 1}
    assert (clinic.out / "evidence.csv").read_bytes() == (clinic.root / "here/evidence.csv").read_bytes()


def test_a_study_gives_the_same_predictions_although_a_worker_dies(tmp_path, cluster):
    make_samples(tmp_path, patients_per_class=3)
    (tmp_path / "study.toml").write_text(
        'manifest = "manifest.csv"\nfolds = 3\naudit = false\n[statistics]\nresamples = 200\n'
        "[arms.ksvd]\natoms = 8\nsamples = 500\niterations = 2\nstride = 8\nscales = [1]\n"
    )
    config = load_config(tmp_path / "study.toml")
    run_study(config, tmp_path / "here", jobs=1)
    with killing_a_busy_worker(cluster):
        run_study(config, tmp_path / "there", scheduler=cluster.scheduler_address)
    here, there = ((tmp_path / name / "predictions.csv").read_text() for name in ("here", "there"))
    assert here == there and here.count("ksvd") == 18


def test_each_result_and_exception_comes_back_from_the_cluster(cluster):
    with Workers(scheduler=cluster.scheduler_address) as workers:
        assert sorted(workers.map(str, range(300))) == [(n, str(n)) for n in range(300)]
        with pytest.raises(ValueError, match="seven"):
            list(workers.map(int, ["seven"]))


def test_without_dask_the_remedy_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(RetinaError, match="`cluster` extra"), Workers(scheduler="unused"):
        pass
