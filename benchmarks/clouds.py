"""Time every job on a cloud, as a command and from Python, on ordinary and awkward input.

    python -m benchmarks.clouds

Times are also given as multiples of the job's time on the even million-point pair. Ten times the
points should cost at most 13 times as much, and an awkward million at most 5 times. Where a
metric's radius follows the bounding box, its time for each neighbour should hold instead.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cyclopts

import pcqa
from benchmarks.inputs import SHAPES, write_pair
from benchmarks.neighbours import neighbours_visited
from benchmarks.timing import describe_hardware, time_call, time_process
from pcqa.metrics.registry import METRICS
from pcqa.progress import track
from pcqa_cli.output import TABLE, Output

JOBS = ("info", "score", "render", *METRICS)
FROM_PYTHON = ("10k", "1M")


def command(job: str, reference: Path, distorted: Path, picture: Path) -> list[object]:
    picture.unlink(missing_ok=True)
    own = {"info": [distorted], "score": [distorted], "render": [distorted, "--output", picture]}
    compare = [
        "compare",
        "--reference",
        reference,
        "--distorted",
        distorted,
        "--metric",
        job,
        "--json",
    ]
    return [sys.executable, "-m", "pcqa_cli", *([job, *own[job]] if job in own else compare)]


def from_python(job: str, reference: Path, distorted: Path) -> float:
    def call() -> object:
        if job in METRICS:
            return pcqa.compare(reference, distorted, [job])
        return pcqa.read(distorted) if job == "info" else pcqa.score(distorted)

    return time_call(call, 2)


def rows_for(
    job: str, pairs: dict[str, tuple[Path, Path]], picture: Path
) -> Iterator[dict[str, Any]]:
    time_process(command(job, *pairs["10k"], picture), 1)  # compiles
    even = time_process(command(job, *pairs["1M"], picture), 1)
    for name, pair in pairs.items():
        row: dict[str, Any] = {"job": job, "input": name}
        try:
            usage = even if name == "1M" else time_process(command(job, *pair, picture), 1)
        except RuntimeError as error:
            yield row | {
                "refused": str(error).splitlines()[-1].replace(f"{pair[0].parent}/", "")[:110]
            }
            continue
        row |= {"seconds": round(usage.seconds, 2), "peak MB": round(usage.megabytes)}
        row |= {
            "× time": round(usage.seconds / even.seconds, 1),
            "× memory": round(usage.megabytes / even.megabytes, 1),
        }
        if visited := neighbours_visited(job, pair[0]):
            row["ns a neighbour"] = round(1e9 * usage.seconds / visited, 1)
        if name in FROM_PYTHON and job != "render":
            row["from Python"] = round(from_python(job, *pair), 3)
        yield row


def main(
    *,
    jobs: str = ",".join(JOBS),
    inputs: str = ",".join(SHAPES),
    keep: Path | None = None,
    output_format: Output = TABLE,
) -> None:
    """Time each job on each input.

    Args:
        jobs: Those to run.
        inputs: Those to run them on.
        keep: A folder in which to keep the generated clouds between runs.
    """
    with tempfile.TemporaryDirectory() as scratch:
        names = dict.fromkeys(["10k", "1M", *inputs.split(",")])
        pairs = {
            name: write_pair(keep or Path(scratch), name) for name in track(names, "Generating")
        }
        picture = Path(scratch, "views.png")
        rows = [
            row for job in track(jobs.split(","), "Timing") for row in rows_for(job, pairs, picture)
        ]
    output_format.show({"hardware": describe_hardware(), "rows": rows}, rows, describe_hardware())


if __name__ == "__main__":
    cyclopts.run(main)
