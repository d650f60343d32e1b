"""The training step and the evaluation that every network shares."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from torch import Tensor, distributed
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from pcqa.errors import InputError
from pcqa.scoring.predictor import Prediction, average_passes
from pcqa.statistics.scales import rescale
from pcqa_models.layers.decoders import TRAINING_SCALE
from pcqa_models.losses import loss_terms
from pcqa_models.model import QualityModel
from pcqa_models.precision import true_float32


class ScoringModule(pl.LightningModule):
    """Scores stimuli. After `Trainer.validate`, every process holds all `predictions`, in order."""

    def __init__(self, model: QualityModel) -> None:
        super().__init__()
        self.model = model
        self.predictions: list[Prediction] = []
        self._own: list[tuple[int, Prediction]] = []

    def validation_step(self, batch: tuple[int, list[dict[str, Tensor]]]) -> None:
        """One stimulus's passes, in float32: no score depends on another stimulus or on bf16."""
        index, chunks = batch
        with true_float32(self.device.type):
            outputs = [self.model(chunk) for chunk in chunks]
        arrays = ({name: value.cpu().numpy() for name, value in o.items()} for o in outputs)
        self._own.append((index, average_passes(arrays, self.model.card)))

    def on_validation_epoch_end(self) -> None:
        shards = [self._own] * self.trainer.world_size
        if self.trainer.world_size > 1:
            distributed.all_gather_object(shards, self._own)
        scored = sorted((pair for shard in shards for pair in shard), key=lambda pair: pair[0])
        self.predictions, self._own = [prediction for _, prediction in scored], []


class TrainingModule(ScoringModule):
    def __init__(
        self,
        model: QualityModel,
        optimizer: Callable[..., Optimizer],
        scheduler: Callable[[Optimizer], LRScheduler],
        loss_weights: Mapping[str, float],
        seed: int,
    ) -> None:
        super().__init__(model)
        self.make_optimizer, self.make_scheduler = optimizer, scheduler
        self.loss_weights, self.seed = loss_weights, seed

    def configure_optimizers(self) -> Any:
        optimizer = self.make_optimizer(self.parameters())
        return {"optimizer": optimizer, "lr_scheduler": self.make_scheduler(optimizer)}

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        # Dropout depends on the step alone, so a resumed run repeats an uninterrupted one.
        entropy = np.random.SeedSequence(
            [self.seed, self.current_epoch, batch_idx, self.global_rank]
        )
        torch.manual_seed(int(entropy.generate_state(1)[0]))

    def training_step(self, batch: tuple[dict[str, Tensor], Tensor, Tensor]) -> Tensor:
        sample, mos, distortion = batch
        mos = rescale(mos, self.model.card.scale, TRAINING_SCALE)
        terms = loss_terms(self.model.network(sample), mos, distortion)
        loss = torch.stack([self.loss_weights[name] * term for name, term in terms.items()]).sum()
        if not loss.isfinite():
            raise InputError(
                f"The loss became {loss.item()} in epoch {self.current_epoch + 1}, so training "
                "stopped. Lower optimizer.lr, or set trainer.precision=32-true."
            )
        learning_rate = self.trainer.optimizers[0].param_groups[0]["lr"]
        for name, value in {"loss": loss, **terms, "lr": learning_rate}.items():
            self.log(
                f"train/{name}",
                value,
                prog_bar=name == "loss",
                on_step=False,
                on_epoch=True,
                batch_size=len(mos),
                sync_dist=True,
            )
        return loss

    def on_train_batch_end(self, *_: Any) -> None:
        # Each process keeps its own BatchNorm statistics. Scores and checkpoints use the first's.
        if self.trainer.is_last_batch and self.trainer.world_size > 1:
            for buffer in self.buffers():
                distributed.broadcast(buffer, src=0)
