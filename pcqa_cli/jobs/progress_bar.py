"""One bar for a whole training run, on standard error. Lightning's are per epoch, on the output."""

from typing import Any

import pytorch_lightning as pl
from pytorch_lightning.callbacks import ProgressBar
from tqdm import tqdm

from pcqa.progress import progress_bar


class RunProgress(ProgressBar):
    enabled = True
    training: tqdm
    scoring: tqdm

    def disable(self) -> None:
        self.enabled = False

    def on_train_start(self, trainer: pl.Trainer, *_: Any) -> None:
        steps = int(trainer.estimated_stepping_batches)
        self.training = progress_bar(
            "Training", steps, initial=trainer.global_step, disable=not self.enabled
        )

    def on_train_batch_end(self, trainer: pl.Trainer, *_: Any) -> None:
        figures = {"epoch": trainer.current_epoch + 1, **trainer.progress_bar_metrics}
        self.training.set_postfix(figures, refresh=False)
        self.training.update(trainer.global_step - self.training.n)

    def on_train_end(self, *_: Any) -> None:
        self.training.close()

    def on_validation_start(self, trainer: pl.Trainer, *_: Any) -> None:
        self.scoring = progress_bar(
            "Scoring", int(self.total_val_batches), leave=False, disable=not self.enabled
        )

    def on_validation_batch_end(self, *_: Any) -> None:
        self.scoring.update()

    def on_validation_end(self, *_: Any) -> None:
        self.scoring.close()
