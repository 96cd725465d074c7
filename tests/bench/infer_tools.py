"""Whole commands: each tool, start-up, threads and jobs."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from infer_psi import whole
from infer_table import floor_of, print_row
from measure import DEVICE, ENVIRONMENT

SCENES = "psi-synth --kind tabletop --seed 7007"
ON = f"--device {DEVICE}"
SIZES = ((16, 128), (16, 512))  # scenes, and their side

# Each input is made from those before it.
INPUTS = {
    "codes": "psi-tokenize --device cpu scenes",
    "one": "psi-cat --take 1 scenes",
    "prompt": "psi-poke --points-from truth.points one | psi-tokenize --device cpu | psi-seq",
    "sampled": f"psi-sample {ON} prompt",
}
FILTERS = [
    "psi-cat scenes",
    "psi-crop --zoom 2 scenes",
    "psi-dump --npy frames scenes",
    "psi-poke --points-from truth.points scenes",
    "psi-eval depth --baseline flat scenes",
    "psi-seq --layout rgb0,rgb1 codes",
    f"psi-tokenize {ON} scenes",
    f"psi-tokenize --decode {ON} codes",
    "psi-cluster sampled",
]
MEDIA = [
    "psi-attach --field depth=depth.npy scenes",
    "psi-render --show frames -o video.mp4 scenes",
]
PROBES = [
    f"psi-sample {ON} prompt",
    f"psi-edit --segments-from truth.segments --depth-from truth.depth --move 0.1,0,0 {ON} one",
    f"psi-jenga --segments-from truth.segments {ON} one",
]


@contextmanager
def folder_of(**pipelines):
    """A temporary folder with each pipeline's output, as it would be in a pipe, under its name."""
    with tempfile.TemporaryDirectory() as folder:
        for name, pipeline in pipelines.items():
            script = f"set -o pipefail; {pipeline} | cat >{name}"
            subprocess.run(["bash", "-c", script], cwd=folder, env=ENVIRONMENT, check=True)
        yield Path(folder)


def name_of(command):
    return " ".join(word for word in command.split()[:2] if word.startswith(("psi", "--dec")))


def time_decoding(folder, label):
    peer = None
    if shutil.which("ffmpeg"):
        peer = whole("ffmpeg -v error -i video.mp4 -f rawvideo -pix_fmt rgb24 -", folder, 3).seconds
    print_row(
        f"psi-decode, {label}; the peer is ffmpeg",
        whole("psi-decode video.mp4", folder, 3),
        None,
        peer,
    )


def tools():
    """The floor is that of the model's operations, or of reading and writing the input's bytes."""
    has_media = shutil.which("psi-decode", path=ENVIRONMENT["PATH"])
    for count, side in SIZES:
        scenes = f"{SCENES} --count {count} --size {side}"
        label = f"{count} scenes of {side}"
        with folder_of(scenes=scenes, **INPUTS) as folder:
            np.save(folder / "depth.npy", np.ones((side, side), np.float32))
            print_row(f"psi-synth, {label}", whole(scenes, folder, 3))
            for command in FILTERS + (MEDIA if has_media else []) + PROBES:
                source = command.split()[-1]
                cost = whole(command, folder, 3)
                floor = floor_of(cost, other_bytes=2 * (folder / source).stat().st_size)
                size = label if source in ("scenes", "codes") else f"a scene of {side}"
                print_row(f"{name_of(command)}, {size}", cost, floor)
            if has_media:
                time_decoding(folder, label)


def start():
    """On a stream of no records."""
    with folder_of(empty=f"{SCENES} | psi-cat --key none") as folder:
        for command in (
            "psi-cat empty",
            "psi-model",
            f"psi-tokenize {ON} empty",
            f"psi-segment {ON} empty",
        ):
            print_row(
                f"start {name_of(command)}", whole(command, folder, 5 if DEVICE == "cpu" else 1)
            )


def threads():
    """On the CPU. The peer is psi on one thread."""
    most = len(os.sched_getaffinity(0))
    with folder_of(scenes=f"{SCENES} --count {max(most // 2, 4)}") as folder:
        alone = None
        for count in sorted({most, *(1 << power for power in range(most.bit_length()))}):
            cost = whole(f"psi-depth --device cpu --threads {count} scenes", folder, 2)
            alone = alone or cost.seconds
            print_row(f"psi-depth on the CPU, {count} threads", cost, None, alone)


def jobs():
    """Many small records, start-up included. The peer is psi with one job."""
    count = 2000 if DEVICE == "cuda" else 4
    many = "" if DEVICE == "cuda" else f"--jobs {len(os.sched_getaffinity(0))}"
    with folder_of(scenes=f"{SCENES} --count {count} | psi-cat --keep frames") as folder:
        for tool in ("psi-kltrace --flow --sparse 1", "psi-depth", "psi-segment --zooms 0"):
            alone, cost = (
                whole(f"{tool} {ON} {option} scenes", folder, 1) for option in ("--jobs 1", many)
            )
            print_row(f"{tool}, {count} scenes", cost, floor_of(cost), alone.seconds)
