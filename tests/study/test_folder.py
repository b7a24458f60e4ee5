"""Finished work survives a second run and a worker's death."""

import pytest

from retina._io.guard import guarded
from retina._parallel.workers import Crashed
from retina.errors import RetinaError
from retina.model.dictionary import vocabularies
from retina.study import fitting
from tests.in_process import InProcess

BLIND = '[arms.blind]\nmethod = "blind"'


def test_a_folder_in_use_is_refused(desk):
    with guarded(desk.folder / "out"), pytest.raises(RetinaError, match="Another run"):
        desk.run(arms=BLIND)
    with guarded(desk.folder / "model.retina.training-cache"), pytest.raises(RetinaError, match="Another"):
        desk.train(arms=BLIND)


@pytest.mark.parametrize("command", ["run", "train"])
def test_a_workers_death_before_the_first_checkpoint_keeps_the_vocabularies(desk, monkeypatch, command):
    run = InProcess.map

    def dying_in_fits(self, function, tasks, **options):
        if getattr(function, "func", None) is fitting._fit:
            return ((task, Crashed("killed")) for task in tasks)
        return run(self, function, tasks, **options)

    with monkeypatch.context() as patch, pytest.raises(RetinaError, match="died"):
        patch.setattr(InProcess, "map", dying_in_fits)
        getattr(desk, command)()
    monkeypatch.delattr(vocabularies, "_learner")
    getattr(desk, command)()
    assert not list(desk.folder.rglob("*cache"))
