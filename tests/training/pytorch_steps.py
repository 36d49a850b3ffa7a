"""Writes pytorch_steps.json: four whole steps of PyTorch under each optimiser, for optimiser_test.cpp."""

import json
from pathlib import Path

import torch
from torch import nn

STEPS, BATCH, SIDE, DECAY = 4, 6, 14, 0.1
OPTIMISERS = {
    "adam": (torch.optim.Adam, 0.01, {}),
    "sgd": (torch.optim.SGD, 0.05, {"momentum": 0.9}),
    "rmsprop": (torch.optim.RMSprop, 0.002, {}),
    "adadelta": (torch.optim.Adadelta, 1.0, {}),
    "adagrad": (torch.optim.Adagrad, 0.02, {}),
}


def network():
    torch.manual_seed(0)
    return nn.Sequential(
        nn.Conv2d(3, 2, 3, dilation=2, bias=False),
        nn.BatchNorm2d(2, momentum=None),
        nn.ReLU(),
        nn.Conv2d(2, 2, 3, padding=1, groups=2, bias=False),
        nn.Conv2d(2, 3, 1),
        nn.ReLU(),
        nn.BatchNorm2d(3, momentum=None),
        nn.MaxPool2d(2),
        nn.AvgPool2d(3, 2),
        nn.Conv2d(3, 3, 2),
        nn.Flatten(),
    ).double()


def flat(net):
    tensors = [value for key, value in net.state_dict().items() if "num_batches" not in key]
    tensors = [value.permute(0, 2, 3, 1) if value.dim() == 4 else value for value in tensors]
    return [float(f"{value:.8g}") for tensor in tensors for value in tensor.flatten().tolist()]


def train(kind, rate, options):
    net = network()
    optimiser = kind(net.parameters(), rate, **options)
    losses = []
    for step in range(STEPS):
        index = torch.arange(BATCH * SIDE * SIDE * 3) + 10_000 * step
        pixels = (index * index % 251).reshape(BATCH, SIDE, SIDE, 3).permute(0, 3, 1, 2).double() / 255
        labels = (torch.arange(BATCH) + step) % 3
        weights = torch.tensor([1.0, 2.0, 3.0]).double()
        loss = nn.functional.cross_entropy(net(pixels), labels, weights, reduction="sum") / BATCH
        optimiser.zero_grad()
        loss.backward()
        for parameter in net.parameters():
            parameter.data *= 1 - rate * DECAY * (parameter.dim() == 4)
        optimiser.step()
        losses.append(round(loss.item(), 7))
    return {"rate": rate, "losses": losses, "parameters": flat(net)}


results = {"start": flat(network())} | {name: train(*recipe) for name, recipe in OPTIMISERS.items()}
lines = ",\n".join(f'"{key}": {json.dumps(value)}' for key, value in results.items())
Path(__file__).with_suffix(".json").write_text(f"{{\n{lines}\n}}\n")
