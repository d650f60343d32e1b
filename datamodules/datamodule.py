"""Batches of samples for Lightning."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytorch_lightning as pl
from torch.utils.data import DataLoader, Dataset, DistributedSampler

from datamodules.cache import Entry
from datamodules.catalogue import Stimulus
from pcqa.preparation.samples import Sample, fixed_batches, random_sample


@dataclass
class TrainingSet(Dataset):
    """A sample depends on the seed, the epoch and the stimulus, and not on who loads it."""

    stimuli: Sequence[Stimulus]
    entries: Mapping[Path, Entry]
    classes: Sequence[str]
    seed: int
    epoch: int

    def __len__(self) -> int:
        return len(self.stimuli)

    def __getitem__(self, index: int) -> tuple[Sample, np.float32, int]:
        stimulus = self.stimuli[index]
        rng = np.random.default_rng([self.seed, self.epoch, index])
        distortion = self.classes.index(stimulus.distortion) if self.classes else 0
        sample = random_sample(self.entries[stimulus.path].open(), rng)
        return sample, np.float32(stimulus.mos), distortion


@dataclass
class ScoringSet(Dataset):
    """Each item is a stimulus's index and all of its fixed passes."""

    entries: Sequence[Entry]
    passes: int

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, index: int) -> tuple[int, list[Sample]]:
        return index, list(fixed_batches(self.entries[index].open(), self.passes))


class CloudDataModule(pl.LightningDataModule):
    """Trains on `train`, if given, and scores `scored` in the validation loop."""

    def __init__(
        self,
        entries: Mapping[Path, Entry],
        *,
        scored: Sequence[Stimulus],
        passes: int,
        workers: int,
        train: Sequence[Stimulus] = (),
        classes: Sequence[str] = (),
        batch_size: int = 1,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.entries, self.scored, self.passes, self.workers = entries, scored, passes, workers
        self.train, self.classes, self.batch_size, self.seed = train, classes, batch_size, seed

    def train_dataloader(self) -> DataLoader:
        """Made anew for each epoch."""
        trainer = self._trainer
        epoch = trainer.current_epoch
        dataset = TrainingSet(self.train, self.entries, self.classes, self.seed, epoch)
        sampler: DistributedSampler = DistributedSampler(
            dataset, trainer.world_size, trainer.global_rank, seed=self.seed
        )
        sampler.set_epoch(epoch)
        return self._loader(dataset, sampler, self.batch_size)

    def val_dataloader(self) -> DataLoader:
        dataset = ScoringSet([self.entries[s.path] for s in self.scored], self.passes)
        # DistributedSampler would repeat stimuli to even out the shares.
        share = range(self._trainer.global_rank, len(dataset), self._trainer.world_size)
        return self._loader(dataset, share, batch_size=None)

    @property
    def _trainer(self) -> pl.Trainer:
        assert self.trainer is not None
        return self.trainer

    def _loader(
        self, dataset: Dataset, sampler: DistributedSampler | range, batch_size: int | None
    ) -> DataLoader:
        on_gpu = self._trainer.strategy.root_device.type == "cuda"
        return DataLoader(
            dataset, batch_size, sampler=sampler, num_workers=self.workers, pin_memory=on_gpu
        )
