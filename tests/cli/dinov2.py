"""DINOv2-small in NumPy, from its paper and its published weights."""

import json

import numpy as np
from support import BUILD

from models import gelu

FOLDER = BUILD / "share/psi/dinov2-small"
PATCH, STORED_GRID, HEADS = 14, 37, 6


def load():
    data = np.memmap(FOLDER / "model.safetensors", np.uint8, "r")
    start = 8 + int(data[:8].view("<u8")[0])
    header = json.loads(bytes(data[8:start]))
    del header["__metadata__"]
    return {
        name: data[start:][slice(*entry["data_offsets"])].view("<f4").reshape(entry["shape"])
        for name, entry in header.items()
    }


def bicubic(count):
    """[count, STORED_GRID], as torch.nn.functional.interpolate weighs them."""
    at = (np.arange(count)[:, None] + 0.5) * STORED_GRID / count - 0.5
    taps = np.arange(-2, STORED_GRID + 2)
    d = abs(at - taps)
    near, far = (1.25 * d - 2.25) * d * d + 1, -0.75 * (((d - 5) * d + 8) * d - 4)
    weights = np.where(d <= 1, near, np.where(d < 2, far, 0))
    return weights @ np.eye(STORED_GRID)[taps.clip(0, STORED_GRID - 1)]


def features(picture, layers):
    """[rows, columns, channels], for a picture of whole patches."""
    w = load()

    def linear(name, x):
        return x @ w[f"{name}.weight"].reshape(-1, x.shape[-1]).T + w[f"{name}.bias"]

    def norm(name, x):
        x = x - x.mean(-1, keepdims=True)
        return (
            x / np.sqrt(x.var(-1, keepdims=True) + 1e-6) * w[f"{name}.weight"] + w[f"{name}.bias"]
        )

    rows, columns = (side // PATCH for side in picture.shape[:2])
    x = (picture / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    x = (
        x.reshape(rows, PATCH, columns, PATCH, 3)
        .transpose(0, 2, 4, 1, 3)
        .reshape(rows * columns, -1)
    )
    places = w["embeddings.position_embeddings"][0]
    stored = places[1:].reshape(STORED_GRID, STORED_GRID, -1)
    near = np.einsum("ry,yxc,qx->rqc", bicubic(rows), stored, bicubic(columns), optimize=True)
    x = linear("embeddings.patch_embeddings.projection", x) + near.reshape(len(x), -1)
    x = np.concatenate([w["embeddings.cls_token"][0] + places[0], x]).astype("f4")
    outputs = []
    for index in range(max(layers)):
        layer = f"encoder.layer.{index}"
        h = norm(f"{layer}.norm1", x)
        q, k, v = (
            linear(f"{layer}.attention.attention.{part}", h)
            .reshape(len(x), HEADS, -1)
            .swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        scores = q @ k.swapaxes(1, 2) / 8
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        h = (shares @ v / shares.sum(-1, keepdims=True)).swapaxes(0, 1).reshape(x.shape)
        x = x + w[f"{layer}.layer_scale1.lambda1"] * linear(f"{layer}.attention.output.dense", h)
        h = gelu(linear(f"{layer}.mlp.fc1", norm(f"{layer}.norm2", x)))
        x = x + w[f"{layer}.layer_scale2.lambda1"] * linear(f"{layer}.mlp.fc2", h)
        outputs.append(norm("layernorm", x[1:]))
    return np.concatenate([outputs[n - 1] for n in layers], -1).reshape(rows, columns, -1)
