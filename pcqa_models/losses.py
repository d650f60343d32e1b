"""The training loss of both networks (eq. 3.20–3.23 and 5.14–5.17)."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional as F


def rank_loss(scores: Tensor, mos: Tensor) -> Tensor:
    """The mean over all pairs of max(0, |Δmos| − sign(Δmos) · Δscore), for `scores` and `mos` [B].

    Each pair should be ordered as people ordered it, and at least as far apart. The thesis writes
    the margin with the scores, which constant predictions would satisfy; ours comes from the MOS.
    """
    wanted, given = mos[:, None] - mos, scores[:, None] - scores
    return F.relu(wanted.abs() - torch.sign(wanted) * given).mean()


def loss_terms(outputs: Mapping[str, Tensor], mos: Tensor, distortion: Tensor) -> dict[str, Tensor]:
    terms = {"mse": F.mse_loss(outputs["score"], mos), "rank": rank_loss(outputs["score"], mos)}
    if "logits" in outputs:
        terms["cross_entropy"] = F.cross_entropy(outputs["logits"], distortion)
    return terms
