"""Damaged files give a cloud or an InputError, within bounds on memory and time."""

import faulthandler
import os
import random
import re
import tracemalloc

import numpy as np
import plyfile
import pypcd4
import pytest

from pcqa.cloud.io import read
from pcqa.errors import InputError

ROUNDS = int(os.environ.get("PCQA_FUZZ_ROUNDS", 120))
MEMORY_CAP = 8 << 20
TOKENS = b"0 -1 3 16 199999999 99999999999999999999 1e999 nan list double x rgb _ \xff".split()
POINTS = np.arange(60, dtype=np.float32).reshape(20, 3) % 7


def write_seed(path):
    if path.suffix == ".ply":
        rows = np.rec.fromarrays([*POINTS.T, *np.uint8(POINTS.T)], names="x,y,z,red,green,blue")
        faces = np.array([([0, 1, 2],)] * 3, [("vertex_indices", "i4", 3)])
        elements = [plyfile.PlyElement.describe(*e) for e in ((rows, "vertex"), (faces, "face"))]
        order = -1 if "faces_first" in path.stem else 1
        plyfile.PlyData(elements[::order], text="ascii" in path.stem).write(path)
    elif path.suffix == ".pcd":
        cloud = pypcd4.PointCloud.from_xyzrgb_points(POINTS[:, [0, 1, 2, 2]])
        cloud.save(path, pypcd4.Encoding(path.stem))
    else:
        np.savetxt(path, np.tile(POINTS, 2), "%g", header="x y z r g b\n20", comments="")


def mutate(data, rng):
    start = rng.randrange(len(data) + 1)
    words = list(re.finditer(rb"\S+", data[:350]))
    match rng.randrange(5):
        case 0:
            return data[:start]
        case 1:
            return data[:start] + data[start + rng.randrange(30) :]
        case 2:
            return data[:start] + rng.randbytes(2) + data[start + 2 :]
        case _ if words:
            word = rng.choice(words)
            return data[: word.start()] + rng.choice(TOKENS) + data[word.end() :]
    return data


@pytest.fixture
def capped():
    faulthandler.dump_traceback_later(60 + ROUNDS, exit=True, file=2)  # ends a hang
    tracemalloc.start()
    yield
    tracemalloc.stop()
    faulthandler.cancel_dump_traceback_later()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "name",
    [
        *("ascii.ply", "binary.ply", "ascii_faces_first.ply", "binary_faces_first.ply"),
        *("ascii.pcd", "binary.pcd", "binary_compressed.pcd", "text.pts"),
    ],
)
def test_damaged_files(tmp_path, name, capped):
    path, rng = tmp_path / name, random.Random(name)
    write_seed(path)
    assert len(read(path)) == 20
    seed, refused = path.read_bytes(), 0
    for _ in range(ROUNDS):
        data = seed
        for _ in range(rng.randint(1, 3)):
            data = mutate(data, rng)
        path.write_bytes(data)
        tracemalloc.reset_peak()
        try:
            assert np.isfinite(read(path).points).all()
        except InputError as error:
            assert str(error).startswith(str(path))
            refused += 1
        now, peak = tracemalloc.get_traced_memory()
        assert peak - now < MEMORY_CAP, data
    assert 0 < refused < ROUNDS
