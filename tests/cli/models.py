"""Reads and writes model files, and runs their quantizers, as psi-model(5) says."""

import json

import numpy as np
from support import ROOT, run

STARTER = ROOT / "models/starter.safetensors"
FIXTURE = ROOT / "tests/fixtures/model-v1.safetensors"
DTYPES = {"F32": "<f4", "F16": "<f2", "I8": "i1", "BF16": "<u2"}


def describe(path):
    return json.loads(run("psi-model --json {}", path))


def load(path):
    """The configuration and the tensors, which must fill the file without gaps."""
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:start])
    config = json.loads(header.pop("__metadata__")["psi"])
    tensors, end = {}, 0
    for name, entry in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
        assert entry["data_offsets"][0] == end
        begin, end = entry["data_offsets"]
        elements = np.frombuffer(data[start + begin : start + end], DTYPES[entry["dtype"]])
        tensors[name] = elements.reshape(entry["shape"])
    assert start + end == len(data)
    return config, tensors


def save(path, config, tensors):
    header, body = {"__metadata__": {"psi": json.dumps(config)}}, b""
    for name, array in sorted(tensors.items(), key=lambda item: -item[1].itemsize):
        dtype = next(key for key, value in DTYPES.items() if array.dtype == value)
        span = [len(body), len(body) + array.nbytes]
        header[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": span}
        body += array.tobytes()
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    path.write_bytes(len(text).to_bytes(8, "little") + text + body)
    return path


def gelu(x):
    return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


def windows(x):
    side = len(x)
    padded = np.pad(x, ((1, 1), (1, 1), (0, 0)), "edge")
    return np.concatenate([padded[r : r + side, c : c + side] for r, c in np.ndindex(3, 3)], -1)


def run_net(tensors, net, blocks, x, around):
    def layer(name, h):
        return h @ tensors[f"{net}.{name}.weight"].T + tensors[f"{net}.{name}.bias"]

    h = gelu(layer("l2", gelu(layer("l1", around(x)))))
    for n in range(blocks):
        h = h + layer(f"blocks.{n}.down", gelu(layer(f"blocks.{n}.up", around(h))))
    return layer("skip", around(x)) + layer("l3", h)


def round_trip(path, picture):
    """The codes of a square picture of the model's size, from 0 to 1, and what they decode to."""
    config, tensors = load(path)
    rgb, grid, patch = config["modalities"][0], config["grid"], config["patch"]
    x = picture.reshape(grid, patch, grid, patch, 3).swapaxes(1, 2).reshape(grid, grid, -1)
    x = (x - rgb["offset"]) * rgb["gain"]
    y = run_net(tensors, "rgb.enc", rgb["encoder_blocks"], x, lambda h: h)
    levels = np.tile(config["levels"], rgb["codes"])
    digits = np.floor((levels - 0.01) / (1 + np.exp(-y)) + 0.005).astype(int)
    x = (4 * digits - 2 * (levels - 1)) / levels
    y = run_net(tensors, "rgb.dec", rgb["decoder_blocks"], x, windows) / rgb["gain"] + rgb["offset"]
    by_digit = np.moveaxis(digits.reshape(grid, grid, rgb["codes"], -1), -1, 0)
    codes = np.ravel_multi_index(tuple(by_digit), config["levels"])
    return codes, y.reshape(grid, grid, patch, patch, 3).swapaxes(1, 2).reshape(picture.shape)
