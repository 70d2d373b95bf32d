"""The recipe of the linear classifiers: the clock, the distance probe and evaluation's judge."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from tqdm import tqdm


def fit_logistic(features: Tensor, labels: Tensor, inverse_penalty: float = 0.01) -> nn.Linear:
    """A logistic regression on standardised features with balanced classes, as one layer."""
    features = features.double()
    mean, spread = features.mean(0), features.std(0, correction=0).clamp_min(1e-6)
    standard = (features - mean) / spread
    counts = labels.bincount()
    balance = (len(labels) / (len(counts) * counts)).double()
    layer = nn.Linear(features.shape[1], len(counts), dtype=torch.float64)
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    optimiser = torch.optim.LBFGS(layer.parameters(), max_iter=500, line_search_fn="strong_wolfe")

    def cost() -> Tensor:
        optimiser.zero_grad()
        errors = F.cross_entropy(layer(standard), labels, balance, reduction="sum")
        total = inverse_penalty * errors + layer.weight.square().sum() / 2
        torch.autograd.backward(total)
        return total

    optimiser.step(cost)
    layer.requires_grad_(False)
    layer.weight.div_(spread)
    layer.bias.sub_(layer.weight @ mean)
    return layer.float()


def fit_classifier(
    photos: Mapping[str, Sequence[Path]], describe: Callable[[Path], Tensor]
) -> nn.Linear:
    """Classes are numbered in the order of `photos`. A photo may give any number of rows."""
    listed = [(label, photo) for label, paths in enumerate(photos.values()) for photo in paths]
    with torch.no_grad():
        rows = [describe(photo).cpu() for _, photo in tqdm(listed, "photos")]
    labels = [label for (label, _), own in zip(listed, rows, strict=True) for _ in own]
    return fit_logistic(torch.cat(rows), torch.tensor(labels))
