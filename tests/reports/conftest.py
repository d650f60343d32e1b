import json

import pytest


@pytest.fixture
def report(cli, tmp_path):
    """The records of one table of `pcqa report --json`, for the test's folder."""

    def records(table):
        status, out, errors = cli("report", tmp_path, "--json", "--tables", table)
        assert status == 0, errors
        return json.loads(out)[table]

    return records
