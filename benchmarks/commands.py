"""Time start-up, first use, reading, and the commands that take tables, runs and sequences.

python -m benchmarks.commands
"""

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any
from unittest.mock import patch

import cyclopts
import numpy as np
import pandas as pd
import plyfile

import pcqa
from benchmarks.inputs import write_pair
from benchmarks.timing import describe_hardware, time_call, time_process, time_warm
from pcqa.metrics.registry import METRICS
from pcqa.progress import track
from pcqa_cli.output import TABLE, Output

Row = dict[str, Any]
PCQA = sys.executable, "-m", "pcqa_cli"
REPOSITORY = Path(__file__).parents[1]
CONTENTS, CODECS, RATES, SUBJECTS, FRAMES = 75, 4, 5, 60, 10  # tables as large as BASICS


def process(case: str, *command: object, repeats: int = 1, target: str = "") -> Row:
    seconds, megabytes = time_process(command, repeats)
    return {
        "case": case,
        "seconds": round(seconds, 2),
        "peak MB": round(megabytes),
        "target": target,
    }


def reading(folder: Path) -> Iterator[Row]:
    binary, text = write_pair(folder, "1M")[0], write_pair(folder, "ASCII")[0]
    seconds = time_warm(lambda: pcqa.read(binary), 5)
    yield {"case": "read 1M, binary", "seconds": round(seconds, 3), "target": "0.05 s"}
    seconds, theirs = (
        time_warm(lambda: pcqa.read(text)),
        time_call(lambda: plyfile.PlyData.read(text), 1),
    )
    case = f"read 1M, ASCII: {theirs / seconds:.1f}× plyfile"
    yield {"case": case, "seconds": round(seconds, 3), "target": "10×"}


def first_use(folder: Path) -> Iterator[Row]:
    reference, distorted = write_pair(folder, "10k")
    compare = "compare", "--reference", reference, "--distorted", distorted
    commands = {"score": ("score", distorted), "compare": compare}
    commands |= {f"compare {name}": (*compare, "--metric", name) for name in METRICS}
    commands["compare, all metrics at once"] = *compare, "--metric", ",".join(METRICS)
    for case, command in commands.items():
        with patch.dict(os.environ, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder)):
            row = process(f"first use: {case}", *PCQA, *command, target="30 s")
        yield row


def tables(folder: Path) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        product(range(CONTENTS), range(CODECS), range(1, RATES + 1)),
        columns=["content", "codec", "bpp"],
    )
    table["name"] = [f"c{a}_codec{b}_r{c}" for a, b, c in table.to_numpy()]
    table["d1_psnr"] = 50 + 4 * table.bpp + rng.uniform(0, 2, len(table))
    votes = np.rint(
        table.bpp.to_numpy()[:, None] + rng.normal(0, 0.7, (len(table), SUBJECTS))
    ).clip(1, 5)
    features = pd.DataFrame(
        votes.mean(axis=1)[:, None] + rng.normal(size=(len(table), 40))
    ).add_prefix("feature_")
    files = {name: folder / f"{name}.csv" for name in ("votes", "rates", "scores", "features")}
    table[["name"]].join(pd.DataFrame(votes).add_prefix("subject")).to_csv(
        files["votes"], index=False
    )
    table.drop(columns="name").to_csv(files["rates"], index=False)
    table[["name", "content", "d1_psnr"]].to_csv(files["scores"], index=False)
    table[["name", "content"]].assign(mos=votes.mean(axis=1)).join(features).to_csv(
        files["features"], index=False
    )
    yield process("mos, 1,500 × 60 votes", *PCQA, "mos", files["votes"])
    yield process(
        "correlate, with Krasula", *PCQA, "correlate", files["scores"], "--votes", files["votes"]
    )
    yield process(
        "bd-rate, 300 curves",
        *PCQA,
        "bd-rate",
        files["rates"],
        "--anchor",
        0,
        "--scores",
        "d1_psnr",
    )
    yield process(
        "regress, 4 splits", *PCQA, "regress", "splits", files["features"], "--max-splits", 4
    )


def sequences(folder: Path) -> Iterator[Row]:
    pair, sides = write_pair(folder, "voxels"), (folder / "reference", folder / "distorted")
    for (side, cloud), frame in product(zip(sides, pair, strict=True), range(FRAMES)):
        side.mkdir(exist_ok=True)
        (side / f"frame_{frame}.ply").hardlink_to(cloud)
    compare = "compare", "--sequence", "--reference", sides[0], "--distorted", sides[1]
    yield process(f"compare, {FRAMES} frames of 1M", *PCQA, *compare, repeats=2)
    yield process(
        f"score, {FRAMES} frames of 1M", *PCQA, "score", "--sequence", sides[1], repeats=2
    )
    yield process(f"siti, {FRAMES} frames of 1M", *PCQA, "siti", sides[0], repeats=2)
    yield process(
        "distort, 7 versions of 1M",
        *PCQA,
        "distort",
        pair[0],
        "--level",
        3,
        "--output",
        folder / "degraded",
    )


def jobs(folder: Path) -> Iterator[Row]:
    """The demo as a new user meets it: nothing compiled, generated or prepared."""
    train, evaluate = ((sys.executable, REPOSITORY / name) for name in ("train.py", "evaluate.py"))
    runs, cache = folder / "runs", f"cache_dir={folder / 'cache'}"
    checkpoint = runs / "demo" / "model.ckpt"
    with patch.dict(os.environ, NUMBA_CACHE_DIR=str(folder / "kernels")):
        rows = [
            process(
                "train.py, first use",
                *train,
                cache,
                f"output_dir={checkpoint.parent}",
                target="300 s",
            ),
            process(
                "evaluate.py checkpoint",
                *evaluate,
                cache,
                f"checkpoint={checkpoint}",
                f"output_dir={runs / 'again'}",
            ),
            process(
                "evaluate.py metric=d1", *evaluate, cache, "metric=d1", f"output_dir={runs / 'd1'}"
            ),
            process(
                "export, size=small", *PCQA, "export", checkpoint, "--output", folder / "demo.onnx"
            ),
            process(
                "report, with its page", *PCQA, "report", runs, "--html", folder / "report.html"
            ),
        ]
    rows[0]["case"] += (
        f": SRCC {json.loads(checkpoint.with_name('results.json').read_text())['srcc']:.3f}"
    )
    yield from rows


def start_up(folder: Path) -> Iterator[Row]:
    yield process("--help", *PCQA, "--help", repeats=5, target="0.3 s")


GROUPS = {
    group.__name__: group for group in (start_up, reading, first_use, tables, sequences, jobs)
}


def main(*, groups: str = ",".join(GROUPS), output_format: Output = TABLE) -> None:
    """Time the commands.

    Args:
        groups: Those to run.
    """
    with tempfile.TemporaryDirectory() as scratch:
        timed = (row for name in groups.split(",") for row in GROUPS[name](Path(scratch)))
        rows = list(track(timed, "Timing"))
    output_format.show({"hardware": describe_hardware(), "rows": rows}, rows, describe_hardware())


if __name__ == "__main__":
    cyclopts.run(main)
