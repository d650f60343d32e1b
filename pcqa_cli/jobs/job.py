"""One method on one fold."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from omegaconf import DictConfig

from datamodules.catalogue import Catalogue, Split


@dataclass(frozen=True)
class Job:
    """`description` is stored as job.json, and repeated in results.json without its last two:

    name, group         of the W&B run
    method, ablation    a network or metric; "none" if nothing is ablated
    selection           "last", "validation" or "test"
    dataset, subset     trained on
    test_dataset        None unless it is another dataset
    fold, folds         counted from 1; fold is None where a whole dataset is tested
    labels, scale       the origin and range of the test MOS
    details             such as the variant of the labels
    settings            the configuration that decides the result, flattened, without the fold
    data                digests of the training and test labels and clouds
    """

    config: DictConfig  # resolved, with one fold
    folder: Path
    catalogue: Catalogue
    test_catalogue: Catalogue
    split: Split
    description: dict[str, Any]

    @property
    def cache_dir(self) -> Path:
        return Path(self.config.cache_dir)


def launched_as_group() -> bool:
    """Whether torchrun or SLURM started one copy of this program per device."""
    return "TORCHELASTIC_RUN_ID" in os.environ or int(os.environ.get("SLURM_STEP_NUM_TASKS", 1)) > 1


def is_first_process() -> bool:
    return not launched_as_group() or int(os.environ.get("RANK") or os.environ["SLURM_PROCID"]) == 0
