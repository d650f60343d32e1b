import shutil

import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser

from pcqa_cli.jobs.overrides import quote_paths
from tests.training import evaluate, results_of, train


@pytest.mark.parametrize("path", ["2024", "C:\\Users\\José\\", "data [1] (old)", "Ann's, Bob's"])
def test_hydra_reads_a_path_as_it_was_typed(path):
    (override,) = OverridesParser.create().parse_overrides(quote_paths([f"dataset.root={path}"]))
    assert override.value() == path


def test_sweeps_and_null_keep_their_meaning():
    _, *arguments = quote_paths(["-m", "checkpoint=é.ckpt,b.ckpt", "output_dir=null"])
    sweep, empty = OverridesParser.create().parse_overrides(arguments)
    assert list(sweep.sweep_string_iterator()) == ["'é.ckpt'", "'b.ckpt'"] and empty.value() is None


def test_a_job_runs_from_odd_folders(tiny_dataset, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(tiny_dataset, "données [1]")
    data = "dataset=custom", "dataset.root=données [1]", "cache_dir=5"
    evaluate("2024", "metric=d1", "fold=whole", "logger=none", *data)
    assert results_of(tmp_path / "2024")["count"] == 18


@pytest.mark.parametrize(
    "override",
    ["batch_size=0", "seed=abc", "optimizer.lr=abc", "trainer.max_epochs=ten", "dataset.scale=5"],
)
def test_a_mistyped_value_is_refused_before_a_folder_is_made(tiny, tmp_path, capsys, override):
    with pytest.raises(SystemExit):
        train(tmp_path / "run", *tiny, override)
    assert f"error: {override.partition('=')[0]} is " in capsys.readouterr().err
    assert not (tmp_path / "run").exists()
