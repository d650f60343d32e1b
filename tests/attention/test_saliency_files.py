import numpy as np
import pytest

from pcqa.attention.maps import read_saliency, saliency_file, write_saliency
from pcqa.errors import InputError


def test_a_map_comes_back_exactly_and_zeros_are_cheap(tmp_path):
    values = np.zeros(100_003, np.float32)
    values[500:1500] = np.random.default_rng(0).random(1000)
    path = saliency_file(tmp_path, "frames/rafa.v2_084.ply")
    write_saliency(path, values)
    assert path.name == "rafa.v2_084.npz" and path.stat().st_size < 6000
    assert read_saliency(path).dtype == np.float32
    np.testing.assert_array_equal(read_saliency(path), values)
    with pytest.raises(InputError, match="already exists"):
        write_saliency(path, values)
    with pytest.raises(InputError, match="100,003 points, but the cloud has 7"):
        read_saliency(path, points=7)


@pytest.mark.parametrize(
    "text",
    [
        "GazeCount\n0\n2.5\n1E-05\n",
        "\ufeffGazeCount\r\n0\r\n2.5\r\n1E-05\r\n",
        "\ufeff0\n2.5\n1E-05",
        "PosX PosY PosZ GazeCount\n1 2 3 0\n4 5 6 2.5\n7 8 9 1E-05\n",
    ],
)
def test_text_maps(tmp_path, text):
    (tmp_path / "rafa_084.txt").write_bytes(text.encode())
    values = read_saliency(saliency_file(tmp_path, "rafa_084.ply"))
    np.testing.assert_array_equal(values, np.float32([0, 2.5, 1e-5]))


@pytest.mark.parametrize("text", ["", "GazeCount\n", "1\nx\n", "1\n-1\n", "1\nnan\n", "1 2\n"])
def test_bad_text_is_refused(tmp_path, text):
    (tmp_path / "bad.txt").write_text(text)
    with pytest.raises(InputError, match=r"bad\.txt"):
        read_saliency(tmp_path / "bad.txt")


def test_newer_pickled_and_cut_archives_are_refused(tmp_path):
    np.savez(tmp_path / "newer.npz", version=2)
    np.savez(tmp_path / "pickled.npz", version=np.array([{}], object))
    (tmp_path / "cut.npz").write_bytes((tmp_path / "newer.npz").read_bytes()[:-30])
    for name, cause in (("newer", "version 2"), ("pickled", "damaged"), ("cut", "damaged")):
        with pytest.raises(InputError, match=cause):
            read_saliency(tmp_path / f"{name}.npz")
