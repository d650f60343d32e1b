"""Scores and features on disk, keyed by file content, metric and settings.

An entry is a small JSON file for one metric on one pair. It is written atomically as soon as the
pair is measured, and carries a checksum, so a damaged one is simply measured again.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from datamodules.cache import remembered_digest
from pcqa import __version__
from pcqa.files import value_digest, write_json
from pcqa.metrics.compare import Comparer, Comparison, default_peak
from pcqa.metrics.options import Options
from pcqa.metrics.pooling import Weighting
from pcqa.metrics.registry import Metric
from pcqa.overlap import two_at_a_time
from pcqa.progress import track
from pcqa_cli.jobs.cloud_pairs import CloudFile, CloudPair

FORMAT = 1  # raise it whenever a metric would give other numbers

# Each score by its key, `features` [F] of a learned metric, and `estimated_normals` as 0 or 1.
Measurement = dict[str, np.ndarray]


@dataclass(frozen=True)
class Measurer:
    """Measures with `metric`. Its `companions` share that pass, and are cached for other jobs."""

    cache_dir: Path
    metric: Metric
    companions: Sequence[Metric]
    options: Options
    features: bool

    def measure(self, pairs: Sequence[CloudPair]) -> dict[CloudPair, Measurement]:
        found: dict[CloudPair, Measurement] = {}
        pending = defaultdict(list)
        for pair in track(dict.fromkeys(pairs), "Reading cached scores"):
            if measurement := _read(self._entry(self.metric, pair)):
                found[pair] = measurement
            else:
                pending[pair.reference, pair.peak].append(pair)
        work = (each for versions in pending.values() for each in self._measure_versions(versions))
        return found | dict(track(work, self.metric.name, sum(map(len, pending.values()))))

    def peak(self, cloud: Path) -> float:
        """`default_peak`, without reading the cloud for every job."""
        entry = self._path("peak", self._digests(CloudFile(cloud)))
        return float((_read(entry) or _write(entry, {"peak": default_peak(cloud)}))["peak"])

    def _measure_versions(self, pairs: list[CloudPair]) -> Iterator[tuple[CloudPair, Measurement]]:
        """`pairs` share their reference, which is prepared once."""
        metrics = {metric.name: metric for metric in (self.metric, *self.companions)}
        lock = self._path("locks", [sorted(metrics), self._digests(pairs[0].reference)])
        lock.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(lock.with_suffix(".lock")):  # spares parallel jobs the same work
            pending = []
            for pair in pairs:
                if measurement := _read(self._entry(self.metric, pair)):
                    yield pair, measurement
                else:
                    pending.append(pair)
            if not pending:
                return
            comparer = Comparer(
                pairs[0].reference.load(),
                [
                    name
                    for name, metric in metrics.items()
                    if metric is self.metric
                    or not all(_read(self._entry(metric, pair)) for pair in pending)
                ],
                peak=pairs[0].peak,
                features=self.features,
                options=self.options,
            )
            for future in two_at_a_time(lambda pair: self._store(comparer, pair), pending):
                yield future.result()

    def _store(self, comparer: Comparer, pair: CloudPair) -> tuple[CloudPair, Measurement]:
        alone = pair.distorted == pair.reference
        comparison = comparer(comparer.reference if alone else pair.distorted.load())
        for metric in reversed(comparer.metrics):  # ours is last, so it vouches for the others
            measurement = _write(self._entry(metric, pair), _values(comparison, metric))
        return pair, measurement

    def _entry(self, metric: Metric, pair: CloudPair) -> Path:
        key = [self._digests(pair.distorted), self.options.get(metric.name)]
        if metric.needs_reference:
            key += [self._digests(pair.reference), pair.peak]
        return self._path(metric.name, [*key, self.features and metric.learned])

    def _digests(self, cloud: CloudFile) -> Any:
        files = filter(None, [cloud.path, cloud.saliency])
        return [cloud.weighted, *(remembered_digest(file, self.cache_dir) for file in files)]

    def _path(self, kind: str, key: object) -> Path:
        return self.cache_dir / "scores" / kind / f"{value_digest([FORMAT, __version__, key])}.json"


def _values(comparison: Comparison, metric: Metric) -> dict[str, Any]:
    details = comparison.details[metric.name]
    keys = [key + weighting.value for key in metric.scores for weighting in Weighting]
    values: dict[str, Any] = {key: v for key, v in comparison.scores.items() if key in keys}
    values |= {key: v for key, v in details.items() if key.startswith("features")}
    return values | {"estimated_normals": bool(details.get("estimated_normals"))}


def _write(entry: Path, values: Mapping[str, Any]) -> Measurement:
    record = {"format": FORMAT, "values": values, "checksum": value_digest([entry.name, values])}
    write_json(entry, record, replace=True)
    return _as_arrays(values)


def _read(entry: Path) -> Measurement | None:
    try:
        record = json.loads(entry.read_bytes())
        intact = record["checksum"] == value_digest([entry.name, record["values"]])
    except (FileNotFoundError, KeyError, TypeError, ValueError):
        return None
    return _as_arrays(record["values"]) if intact else None


def _as_arrays(values: Mapping[str, Any]) -> Measurement:
    """NumPy reads JSON's "inf" and null as infinity and NaN."""
    return {key: np.array(value, float) for key, value in values.items()}
