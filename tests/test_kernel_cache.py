import os
import subprocess
import sys

PROGRAM = """
import sys, numpy as np
from pcqa.geometry.sampling import run_boxes
print(run_boxes(np.eye(3), 3).tolist(), "scipy.linalg" in sys.modules)
"""


def test_kernels_compile_once_with_a_message_and_survive_a_damaged_cache(tmp_path):
    def run():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        done = subprocess.run(
            [sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True
        )
        assert done.stdout.startswith("[[0.0, 0.0, 0.0, 1.0, 1.0, 1.0]]"), done.stderr
        return done.stderr.count("Compiling"), done.stdout.split()[-1]

    assert run()[0] == 1
    assert run() == (0, "False")
    for path in tmp_path.rglob("*.nbc"):
        path.write_bytes(path.read_bytes()[:50])
    assert run()[0] == 1
