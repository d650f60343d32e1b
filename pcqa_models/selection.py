"""Keeping the epoch that ranks held-out stimuli best."""

from collections.abc import Sequence
from typing import Any, cast

import pytorch_lightning as pl

from pcqa.statistics.correlation import agreement
from pcqa_models.lightning_module import ScoringModule


class BestEpoch(pl.Callback):
    """Its state travels in the resume checkpoint, so it can never be out of step with it."""

    def __init__(self, mos: Sequence[float], log_as: str) -> None:
        self.mos, self.log_as = mos, log_as
        self.best: dict[str, Any] = {}  # srcc, epoch (from 1) and weights

    def on_train_epoch_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        module = cast(ScoringModule, pl_module)
        result = agreement([prediction.score for prediction in module.predictions], self.mos)
        curves = {f"{self.log_as}/srcc": result.srcc, f"{self.log_as}/plcc": result.plcc}
        module.log_dict(curves, prog_bar=True, sync_dist=True)
        if result.srcc > self.best.get("srcc", -2):  # never true of an undefined SRCC
            weights = {k: v.to("cpu", copy=True) for k, v in module.model.state_dict().items()}
            self.best = {
                "srcc": result.srcc,
                "epoch": trainer.current_epoch + 1,
                "weights": weights,
            }

    def state_dict(self) -> dict[str, Any]:
        return self.best

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.best = state_dict
