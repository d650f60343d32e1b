"""Lightning's trainer, and the processes that it runs in."""

import inspect
import logging
import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import torch
from lightning_fabric.plugins.environments.lightning import find_free_network_port
from omegaconf import DictConfig
from pytorch_lightning.loggers import Logger
from pytorch_lightning.plugins import TorchCheckpointIO
from pytorch_lightning.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)
from pytorch_lightning.strategies import DDPStrategy

from pcqa.errors import InputError
from pcqa.jit import thread_count
from pcqa_cli.jobs.job import Job, launched_as_group
from pcqa_cli.jobs.progress_bar import RunProgress
from pcqa_models.model import load_tensors, save_tensors

MAX_WORKERS = 8
FIXED_OPTIONS: dict[str, Any] = {
    "enable_model_summary": False,
    "num_sanity_val_steps": 0,
    "use_distributed_sampler": False,  # the datamodule has its own
    "reload_dataloaders_every_n_epochs": 1,
}
EXPECTED_WARNINGS = (
    "does not have many workers",  # on a CPU, the cores are better spent on the network
    "Checkpoint directory .* exists and is not empty",
    "smaller than the logging interval",
    "but have no `val_dataloader`",
    "Using `DistributedSampler` with the dataloaders",
    "`broadcast_buffers` is deprecated",  # its successor is missing from older torch
    "LeafSpec",  # Lightning's own use of a deprecated torch class
)


class SafeCheckpointIO(TorchCheckpointIO):
    """Writes atomically, and loads nothing that could run code."""

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None
    ) -> None:
        save_tensors(checkpoint, Path(path))

    def load_checkpoint(
        self, path: Any, map_location: Any = None, weights_only: Any = None
    ) -> dict[str, Any]:
        return load_tensors(Path(path))


def check_settings(config: DictConfig) -> None:
    """Refuse before the long work what would otherwise fail after it."""
    ours = {*FIXED_OPTIONS, "callbacks", "logger", "plugins", "default_root_dir"}
    allowed = inspect.signature(pl.Trainer).parameters.keys() - ours
    if refused := [f"trainer.{name!s}" for name in config.trainer if name not in allowed]:
        raise InputError(
            f"{', '.join(refused)}: is no setting of Lightning's Trainer that may be changed."
        )


def make_trainer(
    job: Job, callbacks: Sequence[pl.Callback] = (), logger: Logger | None = None, **more: Any
) -> pl.Trainer:
    """`job.config.trainer` holds arguments of `Trainer`; `more` adds to them."""
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    for message in EXPECTED_WARNINGS:
        warnings.filterwarnings("ignore", f".*{message}")
    config = job.config
    options = {"enable_checkpointing": bool(callbacks), **FIXED_OPTIONS, **config.trainer, **more}
    if options["precision"] == "auto":
        options["precision"] = "bf16-mixed" if _has_bf16(config) else "32-true"
    if _devices(config) > 1 or launched_as_group():
        options["strategy"] = DDPStrategy(broadcast_buffers=False, gradient_as_bucket_view=True)
    bars = [RunProgress()] if options["enable_progress_bar"] else []
    return pl.Trainer(
        callbacks=[*callbacks, *bars],
        logger=logger or False,
        plugins=[SafeCheckpointIO(), _environment()],
        # Under SLURM, Lightning loads any hpc_ckpt_*.ckpt that it finds in this folder.
        default_root_dir=job.folder,
        **options,
    )


def _environment() -> ClusterEnvironment:
    """Named outright: Lightning's guess is wrong for one-task and interactive SLURM jobs."""
    if not launched_as_group():
        return LightningEnvironment()
    if TorchElasticEnvironment.detect():
        return TorchElasticEnvironment()
    return SLURMEnvironment(auto_requeue=False)  # a repeated job resumes from our own checkpoint


def loader_workers(config: DictConfig) -> int:
    if config.workers != "auto":
        return config.workers
    if not _on_gpu(config):
        return 0
    own_cores = "SLURM_CPUS_PER_TASK" in os.environ and launched_as_group()
    cores = thread_count() if own_cores else thread_count() // _devices(config)
    return min(max(cores - 1, 0), MAX_WORKERS)


def on_each_device(config: DictConfig, function: Callable[..., None], *arguments: Any) -> None:
    """Call `function` in one process per device.

    Lightning's own launcher would run the whole command line again, and with it the whole sweep.
    """
    count = _devices(config)
    if count == 1 or launched_as_group():
        function(*arguments)
        return
    shared = count, find_free_network_port(), function, arguments
    try:
        torch.multiprocessing.spawn(_in_process, shared, count)
    except torch.multiprocessing.ProcessRaisedException as error:
        _, is_input_error, message = str(error).rpartition("pcqa.errors.InputError: ")
        if is_input_error:
            raise InputError(message.strip()) from None
        raise


def _in_process(
    rank: int, count: int, port: int, function: Callable[..., None], arguments: Sequence[Any]
) -> None:
    os.environ.update(LOCAL_RANK=str(rank), MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port))
    torch.set_num_threads(max(thread_count() // count, 1))
    function(*arguments)
    torch.distributed.destroy_process_group()


def _on_gpu(config: DictConfig) -> bool:
    return config.trainer.accelerator != "cpu" and torch.cuda.is_available()


def _devices(config: DictConfig) -> int:
    """On this machine."""
    devices = config.trainer.devices
    if devices in (-1, "auto"):
        return torch.cuda.device_count() if _on_gpu(config) else 1
    return devices if isinstance(devices, int) else len(devices)


def _has_bf16(config: DictConfig) -> bool:
    """In hardware: emulated, it is slower than float32."""
    if _on_gpu(config):
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()
