from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared():
    """The folder of third-party reference data, which cannot be redistributed."""
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the third-party reference data in ../shared/data")
    return SHARED_DATA


@pytest.fixture
def cli(capsys):
    """Run the `pcqa` command in this process; returns its exit status, output and errors."""
    from pcqa_cli.app import run

    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return call
