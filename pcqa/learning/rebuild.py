"""Fitting the model that ships to tables of swapped PointPCA+ features, and storing it."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from pcqa.errors import InputError
from pcqa.learning.error_terms import FEATURES, TERMS, error_terms
from pcqa.learning.features import RatedFeatures
from pcqa.learning.monotone import MonotoneNetwork, fit_monotone
from pcqa.learning.shipped import FORMAT_VERSION, SCALE
from pcqa.progress import track
from pcqa.statistics.correlation import agreement

RATING_SCALES = ((1, 5), (1, 10), (0, 100))
# Below this similarity of mean luma, one cloud was read as black when the table was made. The
# worst real distortion in the four public tables leaves 0.82.
SOUND_LUMA = 0.5


def fit_model(datasets: Sequence[RatedFeatures], seed: int) -> MonotoneNetwork:
    sound = [_sound(data) for data in datasets]
    numbers = np.concatenate([np.full(len(data.mos), i) for i, data in enumerate(sound)])
    contents = [f"{i} {content}" for i, data in enumerate(sound) for content in data.contents]
    return fit_monotone(
        error_terms(np.vstack([data.features for data in sound])),
        np.concatenate([_ratings(data) for data in sound]),
        numbers,
        np.unique(contents, return_inverse=True)[1],
        seed,
    )


def leave_one_out(datasets: Sequence[RatedFeatures], seed: int) -> list[dict[str, Any]]:
    """Each dataset's agreement with a model fitted to the others.

    `srcc_all_rows` includes the rows whose colours were misread.
    """
    rows = []
    for data in track(datasets, "Leaving out"):
        network = fit_model([other for other in datasets if other is not data], seed)
        sound, whole = (
            agreement(network.quality(error_terms(part.features)), part.mos)
            for part in (_sound(data), _complete(data))
        )
        figures = {key: getattr(sound, key) for key in ("count", "srcc", "krcc", "plcc")}
        rows.append(
            {"held_out": data.name, **figures, "all_rows": whole.count, "srcc_all_rows": whole.srcc}
        )
    return rows


def to_onnx(network: MonotoneNetwork, datasets: Sequence[RatedFeatures]) -> bytes:
    """The network, from `errors` [S, 12] to `mos` [S], with its metadata."""
    try:
        import onnx
    except ImportError as error:
        raise InputError("Writing a model needs onnx: pip install 'pcqa[train]'.") from error

    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 17]>
        pointpca_plus (float[stimuli, {len(TERMS)}] errors) => (float[stimuli] mos) {{
            relative = Div(errors, knee)
            raised = Add(relative, one)
            inputs = Log(raised)
            products = MatMul(inputs, weights)
            sums = Add(products, biases)
            hidden = Softplus(sums)
            at_rest = Softplus(biases)
            relief = Sub(at_rest, hidden)
            exponent = MatMul(relief, outputs)
            quality = Exp(exponent)
            above_low = Mul(quality, span)
            mos = Add(above_low, low)
        }}""")
    constants = network._asdict() | {"one": 1, "low": SCALE[0], "span": SCALE[1] - SCALE[0]}
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(np.asarray(value, np.float32), name)
        for name, value in constants.items()
    )
    metadata = {
        "format_version": FORMAT_VERSION,
        "scale": SCALE,
        "labels": "human",
        "inputs": TERMS,
        "datasets": {data.name: len(_sound(data).mos) for data in datasets},
    }
    onnx.helper.set_model_props(model, {key: json.dumps(item) for key, item in metadata.items()})
    onnx.checker.check_model(model, full_check=True)
    return model.SerializeToString()


def _complete(data: RatedFeatures) -> RatedFeatures:
    if len(data.columns) != FEATURES:
        raise InputError(
            f"{data.name}: has {len(data.columns)} features, not the {FEATURES} of PointPCA+."
        )
    return data.take(np.isfinite(data.features).all(axis=1))


def _sound(data: RatedFeatures) -> RatedFeatures:
    complete = _complete(data)
    sound = complete.take(complete.features[:, 0] > SOUND_LUMA)
    if len(sound.mos) == 0:
        raise InputError(f"{data.name}: has no row with all features and readable colours.")
    return sound


def _ratings(data: RatedFeatures) -> np.ndarray:
    """The MOS on 0–1 of the narrowest usual scale that holds it, give or take a tenth."""
    for low, high in RATING_SCALES:
        ratings = (data.mos - low) / (high - low)
        if np.abs(ratings - 0.5).max() <= 0.6:
            return ratings
    raise InputError(f"{data.name}: its MOS is not on 1–5, 1–10 or 0–100. Rescale it to one.")
