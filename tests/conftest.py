import os
from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"

if "PYTEST_XDIST_WORKER" in os.environ:  # the workers already fill the cores
    os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def shared():
    """The folder of third-party reference data, which cannot be redistributed."""
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the third-party reference data beside the checkout, in shared/data")
    return SHARED_DATA


@pytest.fixture
def cli(capsys):
    """Run the `pcqa` command in this process; returns its exit status, output and errors."""
    from pcqa_cli.app import run

    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return call


@pytest.fixture(scope="session")
def tiny_dataset(tmp_path_factory):
    """Three small shapes under two distortions at three levels, in the layout of `custom`."""
    from tests.training import write_tiny_dataset

    return write_tiny_dataset(tmp_path_factory.mktemp("dataset"))


@pytest.fixture(scope="session")
def tiny(tiny_dataset, tmp_path_factory):
    """Overrides for a run of a few seconds on `tiny_dataset`, for train.py or evaluate.py."""
    cache = tmp_path_factory.mktemp("cache")
    return ["dataset=custom", f"dataset.root={tiny_dataset}", f"cache_dir={cache}", "logger=none"]


@pytest.fixture(scope="session")
def trained_run(tiny, tmp_path_factory):
    from tests.training import train

    return train(tmp_path_factory.mktemp("trained"), *tiny)
