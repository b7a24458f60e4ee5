import os
import shutil
import subprocess
import sys
import tempfile

import pytest

from retina import core
from retina.core import jit

HELPER = "from retina.core.jit import kernel\n@kernel\ndef helper():\n    return {}\n"
CALLER = """
from helper import helper
from retina.core.jit import kernel, will_compile
@kernel
def caller():
    return helper()
print(will_compile(), caller(), len(caller.stats.cache_hits))
"""


def test_the_cache_is_used_until_a_kernel_in_another_file_changes(tmp_path):
    def run():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", tmp_path / "caller.py"]
        return subprocess.run(
            command, env=environment, capture_output=True, text=True, check=True
        ).stdout.split()

    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "helper.py").write_text(HELPER.format(1))
    assert run() == ["True", "1", "0"]
    assert run() == ["False", "1", "1"]
    (tmp_path / "helper.py").write_text(HELPER.format(2))
    assert run() == ["False", "2", "0"]


def double(value):
    return 2 * value


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(jit, "_candidate_folders", lambda: [tmp_path])
    monkeypatch.setattr(jit, "cache_folder", jit.cache_folder.__wrapped__)
    monkeypatch.setattr(tempfile, "TemporaryFile", None)  # it can spin for hours on Windows
    return jit.cache_folder()


def comes_from_the_cache(value=21):
    compiled = jit.kernel(double)
    assert compiled(value) == 2 * value
    return bool(compiled.stats.cache_hits)


DAMAGE = {
    "emptied": lambda data: b"",
    "cut short": lambda data: data[: len(data) // 2],
    "garbage": lambda data: data[::-1],
    "zeroed inside": lambda data: data[: len(data) // 4] + bytes(64) + data[len(data) // 4 + 64 :],
}


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_cache_is_compiled_anew_and_mended(cache, pattern, damage):
    assert not comes_from_the_cache()
    (file,) = cache.rglob(pattern)
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert [comes_from_the_cache(), comes_from_the_cache()] == [False, True]


def test_code_for_another_signature_is_not_run(cache):
    comes_from_the_cache(21), comes_from_the_cache(0.25)
    for_integers, for_floats = sorted(cache.rglob("*.nbc"))
    shutil.copy(for_integers, for_floats)
    assert not comes_from_the_cache(0.25)


@pytest.mark.parametrize("is_blocked", [False, True])
def test_the_cache_may_vanish_or_become_unwritable_during_a_run(cache, is_blocked):
    compiled = jit.kernel(double)
    assert compiled(1) == 2
    shutil.rmtree(cache)
    if is_blocked:
        cache.touch()
    assert compiled(0.25) == 0.5
    assert cache.is_dir() != is_blocked


def test_kernels_run_where_nothing_is_writable(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(jit, "_candidate_folders", lambda: [tmp_path / "file" / "folder"])
    monkeypatch.setattr(jit, "cache_folder", jit.cache_folder.__wrapped__)
    assert jit.will_compile()
    assert jit.kernel(lambda: 3)() == 3


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no shared temporary folder")
def test_a_temporary_folder_that_others_can_write_to_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    private = list(jit._candidate_folders())[-1]
    assert private.parent == tmp_path
    private.chmod(0o777)
    assert private not in jit._candidate_folders()


def test_coding_and_scoring_do_not_import_scikit_learn():
    names = "omp, lasso, masked_omp, matching_pursuit, hard_assign, pool, class_scores, dct_dictionary"
    code = f"import sys; from retina.core import {names}; assert 'sklearn' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_every_export_is_a_function_or_a_class():
    assert all(callable(getattr(core, name)) for name in core.__all__)
