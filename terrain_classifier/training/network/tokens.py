"""A large pretrained vision transformer's features for every training frame."""

import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

from terrain_classifier.common.arrays import Array
from terrain_classifier.common.files import replacing
from terrain_classifier.common.progress import progress
from terrain_classifier.training.corpus import Frame
from terrain_classifier.training.extra import UnavailableError

CPU_INFO = Path("/proc/cpuinfo")
TOKEN = 14  # pixels
SCENE_TOKENS = 640
SWATCH_TOKENS = 49
IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_DEVIATION = (58.395, 57.12, 57.375)


@cache
def fast_dtype() -> torch.dtype:
    """Return bfloat16 where the processor computes in it, which about halves the time."""
    return torch.bfloat16 if CPU_INFO.exists() and "avx512_bf16" in CPU_INFO.read_text() else torch.float32


def attention(
    _module: Any, query: Tensor, key: Tensor, value: Tensor, *_: Any, scaling: float, **__: Any
) -> tuple[Tensor, None]:
    """From batch × heads × tokens × features to batch × tokens × heads × features, as `transformers` calls it.

    PyTorch's fused attention gains nothing from bfloat16 on a CPU, and this takes half its time. Centring the keys
    changes no weight, but keeps the logits small enough for bfloat16.
    """
    heads = (tensor.unbind(1) for tensor in (query * scaling, key - key.mean(dim=2, keepdim=True), value))
    return torch.stack([(q @ k.mT).softmax(dim=-1) @ v for q, k, v in zip(*heads, strict=True)], dim=2), None


@cache
def _transformer(name: str) -> Any:
    """Load it from the Hugging Face cache if it is there, so that only the first run needs the network."""
    from huggingface_hub import try_to_load_from_cache
    from transformers import AttentionInterface, AutoModel
    from transformers.utils import logging

    is_cached = not Path(name).is_dir() and isinstance(try_to_load_from_cache(name, "model.safetensors"), str)
    if is_cached:
        logging.disable_progress_bar()
    AttentionInterface.register("centred", attention)
    kind = "centred" if fast_dtype() == torch.bfloat16 else None
    try:
        network = AutoModel.from_pretrained(name, local_files_only=is_cached, attn_implementation=kind)
        return network.eval().to(fast_dtype())
    except OSError as error:
        raise UnavailableError(
            f"the teacher's weights, {name}, could not be downloaded from huggingface.co. Run this once while online, "
            "or copy ~/.cache/huggingface from a computer that has"
        ) from error


def frame_tokens(name: str, frame: Frame) -> Array:
    """Return rows × columns × features."""
    height, width = frame.rgb.shape[:2]
    scale = ((SWATCH_TOKENS if frame.is_swatch else SCENE_TOKENS) / (height * width)) ** 0.5
    rows, columns = round(height * scale), round(width * scale)
    pixels = cv2.resize(frame.rgb, (columns * TOKEN, rows * TOKEN), interpolation=cv2.INTER_AREA)
    batch = torch.from_numpy((pixels - IMAGENET_MEAN) / IMAGENET_DEVIATION).permute(2, 0, 1)[None]
    with torch.inference_mode():
        tokens = _transformer(name)(batch.to(fast_dtype())).last_hidden_state[0, -rows * columns :]
    return np.asarray(tokens.reshape(rows, columns, -1).half().numpy())


def teacher_tokens(name: str, frames: Sequence[Frame], cache_folder: Path) -> list[Array]:
    """Return rows × columns × features for each frame. They are cached by the frame's pixels."""
    grids = []
    for frame in progress(frames, "teacher", "image"):
        path = cache_folder / f"{hashlib.sha1(name.encode() + frame.rgb.tobytes()).hexdigest()}.npy"
        if not path.exists():
            with replacing(path) as scratch:
                np.save(scratch, frame_tokens(name, frame))
        grids.append(np.load(path))
    return grids
