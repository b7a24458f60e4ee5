"""What the training scripts share."""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn


def start(description):
    """The data folder that the command line names. One thread and a seed make a run repeatable."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of the images and their lists")
    torch.manual_seed(0)
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    return parser.parse_args().data


def layer(inputs, outputs, stride=1, kernel=3, dilation=1, groups=1):
    """An even kernel with a stride of 2 keeps the coarser grid centred on the finer one."""
    padding = dilation * ((kernel - 1) // 2)
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


def doubled(features):
    return nn.functional.interpolate(features, scale_factor=2.0)


def fit(network, next_loss, steps, rate, weight_decay):
    """AdamW over one cycle. `next_loss()` draws a batch and gives its loss."""
    optimiser = torch.optim.AdamW(network.train().parameters(), weight_decay=weight_decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps, pct_start=0.1)
    losses = []
    for step in range(1, steps + 1):
        loss = next_loss()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % 250 == 0:
            print(f"step {step} of {steps}: loss {np.mean(losses[-250:]):.3f}", flush=True)
    return network.eval()


def export(network, path, shapes, outputs, free_axes=()):
    """`shapes` are the inputs', by name, and `free_axes` may have any length in use."""
    examples = tuple(torch.zeros(shape) for shape in shapes.values())
    free = {name: {axis: f"{name}_{axis}" for axis in free_axes} for name in (*shapes, *outputs)}
    names = {"input_names": list(shapes), "output_names": outputs, "dynamic_axes": free}
    torch.onnx.export(network.eval(), examples, path, **names, opset_version=13, dynamo=False)
