import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from retina.imaging.anatomy.landmarks import WEIGHTS
from retina.imaging.network import run_network

INPUTS = np.random.default_rng(0).standard_normal((8, 4, 128, 128))


def test_threads_do_not_get_each_others_answers():
    alone = [run_network(WEIGHTS, planes)["maps"] for planes in INPUTS]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda planes: run_network(WEIGHTS, planes)["maps"], INPUTS))
    np.testing.assert_array_equal(together, alone)
    assert not np.allclose(alone[0], alone[1])


def test_weights_load_from_a_folder_with_any_name(tmp_path):
    copy = tmp_path / "Müller 眼底.onnx"
    shutil.copy(WEIGHTS, copy)
    np.testing.assert_array_equal(*(run_network(file, INPUTS[0])["summary"] for file in (copy, WEIGHTS)))


def test_the_runtime_keeps_no_record_to_send_home(tmp_path):
    environment = os.environ | {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    environment.pop("ORT_DISABLE_TELEMETRY", None)
    program = (
        "import numpy, retina.imaging.anatomy.landmarks as landmarks;"
        "landmarks.run_network(landmarks.WEIGHTS, numpy.zeros((4, 128, 128)))"
    )
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)
    assert not list(tmp_path.iterdir())
