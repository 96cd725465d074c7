"""Pictures and scenes with known answers, for the tests of the model's tools."""

import json
import struct
from functools import cache

import numpy as np
from PIL import Image
from support import ROOT, records

STARTER = ROOT / "models/starter.safetensors"


def texture(height, width, seed=0):
    """Smooth coloured noise at several scales."""
    random = np.random.default_rng(seed)
    total = np.zeros((height, width, 3))
    for cell in (40, 12, 5):
        coarse = random.integers(0, 256, (height // cell + 2, width // cell + 2, 3), np.uint8)
        total += np.asarray(Image.fromarray(coarse).resize((width, height), Image.BICUBIC)) / 3
    return np.clip((total - 128) * 1.8 + 128, 0, 255).astype(np.uint8)


def panning(frames, step, height=96, width=144):
    """A clip in which everything moves by `step` whole pixels a frame."""
    edge = 80
    ground = texture(height + 2 * edge, width + 2 * edge)
    corners = [(edge - t * step[1], edge - t * step[0]) for t in range(frames)]
    return np.stack([ground[y : y + height, x : x + width] for y, x in corners])


@cache
def tabletops(count=3):
    """Scenes whose last object is large, with `points` on it."""
    scenes = records("psi-synth --kind tabletop --seed 11 --count 40")
    large = [s for s in scenes if len(s["truth.segments"]) and s["truth.segments"][-1].sum() > 700]
    return [{**scene, "points": scene["truth.points"][-1:]} for scene in large[:count]]


def iou(a, b):
    return np.logical_and(a, b).sum() / np.logical_or(a, b).sum()


def psnr(a, b):
    return 10 * np.log10(255**2 / np.mean((a.astype(float) - b) ** 2))


def changed_starter(path, change):
    """Writes the starter with `change(config)` applied to its configuration."""
    data = STARTER.read_bytes()
    end = 8 + struct.unpack("<Q", data[:8])[0]
    header = json.loads(data[8:end])
    config = json.loads(header["__metadata__"]["psi"])
    change(config)
    header["__metadata__"]["psi"] = json.dumps(config)
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    path.write_bytes(struct.pack("<Q", len(text)) + text + data[end:])
    return path
