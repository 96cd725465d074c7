"""Makes small videos and pictures for the tests of psi-decode and psi-attach."""

import subprocess

import numpy as np
from PIL import Image

LOSSLESS = "-c:v ffv1 -pix_fmt bgr0"
H264 = "-c:v libx264 -preset ultrafast -crf 8 -pix_fmt yuv420p"


def ffmpeg(*arguments, stdin=b""):
    """Text is split into words; a path is kept whole."""
    words = [w for a in arguments for w in (a.split() if isinstance(a, str) else [f"file:{a}"])]
    subprocess.run(["ffmpeg", "-v", "error", "-y", *words], input=stdin, check=True)


def video(path, frames, options=LOSSLESS, rate=10):
    _, height, width, _ = frames.shape
    source = f"-f rawvideo -pix_fmt rgb24 -s {width}x{height} -r {rate} -i -"
    ffmpeg(source, options, path, stdin=frames.tobytes())
    return path


def picture(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def flat(colour, count=1, height=32, width=48):
    return np.full((count, height, width, 3), colour, np.uint8)


def ramp(count, height=32, width=48):
    """Grey frames that `numbers` can tell apart."""
    return np.concatenate([flat(20 + 5 * i, 1, height, width) for i in range(count)])


def numbers(frames):
    return [round((frame.mean() - 20) / 5) for frame in frames]


def quadrants(height=32, width=48):
    """A picture that every turn and mirroring changes."""
    colours = np.array([[(200, 40, 40), (40, 200, 40)], [(40, 40, 200), (220, 220, 220)]], np.uint8)
    return colours.repeat(height // 2, 0).repeat(width // 2, 1)


def difference(a, b):
    return np.abs(np.asarray(a, float) - np.asarray(b, float))
