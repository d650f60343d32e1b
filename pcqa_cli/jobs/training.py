"""Training a network, then testing it."""

import shutil
import signal
import sys
from pathlib import Path
from typing import Any

import torch
from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf
from pytorch_lightning.callbacks import Callback, ModelCheckpoint
from pytorch_lightning.loggers import WandbLogger
from pytorch_lightning.utilities.exceptions import SIGTERMException

from datamodules.cache import fill_cache
from datamodules.datamodule import CloudDataModule
from pcqa.errors import InputError
from pcqa.files import atomic_write
from pcqa.preparation.settings import Preparation
from pcqa.scoring.card import ModelCard
from pcqa_cli import runs
from pcqa_cli.jobs.evaluation import Entries, evaluate_checkpoint, figures, finish, predict_test
from pcqa_cli.jobs.job import Job, launched_as_group
from pcqa_cli.jobs.tracking import wandb_run
from pcqa_cli.jobs.trainer import check_settings, loader_workers, make_trainer, on_each_device
from pcqa_cli.saliency import load_saliency
from pcqa_models.lightning_module import TrainingModule
from pcqa_models.model import QualityModel, save_model
from pcqa_models.networks import build_network, network_inputs
from pcqa_models.selection import BestEpoch


class Training:
    """`train.py`"""

    needs_references = False

    def __init__(self, config: DictConfig) -> None:
        check_settings(config)
        self.name, self.ablation, self.selection = (
            config.model.name,
            config.ablation,
            config.selection,
        )
        self.needs_validation = self.selection == "validation"
        inputs = network_inputs(self.name, network_options(config))
        self.saliency = None
        if "saliency_maps" in inputs:
            weights = config.saliency_weights and Path(config.saliency_weights).expanduser()
            self.saliency = load_saliency(config.saliency, weights)
        self.identity: dict[str, Any] = {"saliency": self.saliency and self.saliency.name}
        size: Any = OmegaConf.to_container(config.size, resolve=True)
        self.preparation = Preparation.from_dict({**size, **self.identity, "inputs": inputs})

    def run(self, job: Job) -> None:
        split = job.split
        if not split.train:
            raise InputError("fold=whole leaves nothing to train on. Give a fold's number, or all.")
        clouds = [stimulus.path for stimulus in (*split.train, *split.validation, *split.test)]
        entries = fill_cache(job.cache_dir, clouds, self.preparation, self.saliency)
        if twin := _same_training(job):
            print(f"Reusing the network trained in {twin.parent}.", file=sys.stderr)
            with atomic_write(job.folder / runs.MODEL, replace=True) as scratch:
                shutil.copyfile(twin, scratch)
            on_each_device(job.config, evaluate_checkpoint, job, twin, entries)
        else:
            print(
                f"Training on {len(split.train)} stimuli, to test {len(split.test)}.",
                file=sys.stderr,
            )
            on_each_device(job.config, train_and_test, job, self.preparation, entries)


def network_options(config: DictConfig) -> dict[str, Any]:
    options: Any = OmegaConf.to_container(config.model, resolve=True)
    del options["name"]
    return options


def train_and_test(job: Job, preparation: Preparation, entries: Entries) -> None:
    config, resume = job.config, job.folder / runs.RESUME
    model = _new_model(job, preparation)
    # Lightning refuses to clip the gradients of a fused optimiser under mixed precision.
    unfused = (
        {"fused": False}
        if config.trainer.get("gradient_clip_val") and "fused" in config.optimizer
        else {}
    )
    optimizer, scheduler = instantiate(config.optimizer, **unfused), instantiate(config.scheduler)
    module = TrainingModule(model, optimizer, scheduler, dict(config.loss), config.seed)
    watched = {"last": (), "validation": job.split.validation, "test": job.split.test}[
        config.selection
    ]
    data = CloudDataModule(
        entries,
        train=job.split.train,
        scored=watched,
        classes=model.card.classes,
        batch_size=config.batch_size,
        passes=config.eval.passes,
        workers=loader_workers(config),
        seed=config.seed,
    )
    selector = BestEpoch([stimulus.mos for stimulus in watched], f"selection_on_{config.selection}")
    callbacks: list[Callback] = [selector] if watched else []
    callbacks.append(
        ModelCheckpoint(
            job.folder, resume.stem, enable_version_counter=False, save_on_train_epoch_end=True
        )
    )
    with wandb_run(job) as run:
        logger = None if run is None else WandbLogger(experiment=run)
        trainer = make_trainer(job, callbacks, logger, limit_val_batches=1.0 if watched else 0)
        try:
            trainer.fit(module, datamodule=data, ckpt_path=resume if resume.exists() else None)
        except SIGTERMException:  # it would exit silently, with status 0
            print("Interrupted. Repeat the command to resume.", file=sys.stderr)
            sys.exit(128 + signal.SIGTERM)

        trainer.limit_val_batches = 1.0
        predictions = predict_test(trainer, module, job, entries)
        extra: dict[str, Any] = {"epoch": trainer.current_epoch}
        if selector.best:
            extra = {
                "epoch": selector.best["epoch"],
                "last_epoch": figures(job, model, predictions),
            }
            model.load_state_dict(selector.best["weights"])
            predictions = predict_test(trainer, module, job, entries)
        if trainer.is_global_zero:
            save_model(model, job.folder / runs.MODEL)
            finish(job, model, predictions, entries, run, extra)
            resume.unlink(missing_ok=True)


def _new_model(job: Job, preparation: Preparation) -> QualityModel:
    config, catalogue = job.config, job.catalogue
    classes = catalogue.classes if config.classify and len(catalogue.classes) > 1 else ()
    card = ModelCard(
        network=config.model.name,
        ablation=config.ablation,
        preparation=preparation,
        passes=config.eval.passes,
        scale=catalogue.scale,
        classes=classes,
        labels=catalogue.labels,
        dataset=catalogue.name,
        contents=tuple(sorted({s.content for s in (*job.split.train, *job.split.validation)})),
        selection=config.selection,
    )
    torch.manual_seed(config.seed)
    options = network_options(config)
    return QualityModel(build_network(card.network, len(classes), options), options, card)


def _same_training(job: Job) -> Path | None:
    """The network of a finished run beside this one that differs only in its test dataset."""

    def training(description: dict[str, Any]) -> list[Any]:
        settings = description["settings"].items()
        return [
            description["data"]["train"],
            {k: v for k, v in settings if not k.startswith("test_dataset")},
        ]

    if (
        job.description["test_dataset"] is None
        or job.config.selection == "test"
        or launched_as_group()
    ):
        return None
    for model in sorted(job.folder.parent.glob(f"*/{runs.MODEL}")):
        record = model.with_name(runs.JOB)
        if record.exists() and training(runs.read_record(record)) == training(job.description):
            return model
    return None
