"""What the deep baselines share. PyTorch is an optional extra, so it is imported only where it is used."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from retina.errors import RetinaError

_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_DEVIATION = (0.229, 0.224, 0.225)


@contextmanager
def pretrained(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError) as error:
        raise RetinaError(
            f"The pretrained network {name} could not be fetched from Hugging Face ({error}). "
            "Run once with an internet connection; it is then kept on this computer."
        ) from error


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Sums are split by thread, so a fixed count keeps results the same whatever `--jobs` is."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def fast_precision() -> Any:
    """bfloat16 where the processor has it. Elsewhere it is emulated, and far slower than float32."""
    import torch

    native = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()
    return torch.autocast("cpu", torch.bfloat16, enabled=native)


def as_tensor(pixels: np.ndarray) -> Any:
    """(height, width, 3) uint8 to (1, 3, height, width) from 0 to 1."""
    import torch

    return torch.from_numpy(pixels.astype(np.float32, order="C") / 255)[None].permute(0, 3, 1, 2)


def normalised(images: Any) -> Any:
    import torch

    mean, deviation = torch.tensor([_IMAGENET_MEAN, _IMAGENET_DEVIATION]).view(2, 1, 3, 1, 1)
    return ((images - mean) / deviation).contiguous(memory_format=torch.channels_last)
