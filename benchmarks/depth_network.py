"""The CNN that `depth.py` compares with. It sees the whole picture, and trains to convergence."""

import copy

import torch
from torch import Tensor, nn

import sightword as sw
from sightword.data.splits import holdout

WIDTHS = 12, 24, 32, 48, 48
PATIENCE = 12
"""Epochs without a better validation loss before the rate falls; twice more, and training ends."""


def network(classes: int) -> nn.Module:
    layers: list[nn.Module] = []
    for index, (before, after) in enumerate(zip((1, *WIDTHS), WIDTHS, strict=False)):
        side, stride = (4, 2) if index == 0 else (3, 1)
        layers += [nn.Conv2d(before, after, side, stride, 1), nn.BatchNorm2d(after), nn.ReLU()]
        layers += [nn.MaxPool2d(2)] * (0 < index < len(WIDTHS) - 1)
    return nn.Sequential(*layers, nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(after, classes))


def varied(images: Tensor) -> Tensor:
    """Turned, mirrored and moved a little, none of which changes a class in these tasks."""
    turns, mirrored, dx, dy = (int(torch.randint(n, ())) for n in (4, 2, 5, 5))
    images = images.rot90(turns, (2, 3)).roll((dx - 2, dy - 2), (2, 3))
    return images.flip(3) if mirrored else images


def trained(data: sw.Dataset) -> dict[str, float]:
    """Its test accuracy at the epoch of the best validation loss, its epochs and its weights."""
    torch.manual_seed(0)
    images, labels = (
        torch.from_numpy(data.train.images / 255).float(),
        torch.tensor(data.train.targets),
    )
    fitted, held = map(torch.from_numpy, holdout(data.train.targets))
    model = network(len(data.classes)).to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(model.parameters(), 3e-3, weight_decay=0.05)
    best, kept, epochs, waited, falls = float("inf"), model, 0, 0, 0
    while falls < 3:
        model.train()
        for rows in fitted[torch.randperm(len(fitted))].split(32):
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(varied(images[rows])), labels[rows]).backward()
            optimiser.step()
        with torch.no_grad():
            loss = float(nn.functional.cross_entropy(model.eval()(images[held]), labels[held]))
        epochs, waited = epochs + 1, waited + 1
        if loss < best - 1e-3:
            best, kept, waited = loss, copy.deepcopy(model), 0
        if waited == PATIENCE * (4 if best > 0.6 else 1):  # A network may sit at chance for long.
            waited, falls = 0, falls + 1
            optimiser.param_groups[0]["lr"] /= 3
    with torch.no_grad():
        answers = kept(torch.from_numpy(data.test.images / 255).float()).argmax(dim=1).numpy()
    weights = sum(each.numel() for each in kept.parameters())
    return {
        "accuracy": float((answers == data.test.targets).mean()),
        "epochs": epochs,
        "size": weights,
    }
