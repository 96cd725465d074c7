"""Sets psi-flow beside OpenCV's DeepFlow and DIS, and the trackers beside each other.

Dense flow takes a stream of pairs with truth.flow, or else generates some of 640 by 480 pixels. It
needs OpenCV with its contributed modules, as Debian's python3-opencv has. psi is timed as commands.
"""

import io
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
sys.path.insert(0, str(ROOT / "python"))
import psi_stream  # noqa: E402

CROP = " | psi-crop --box 0,80,640,480"
FRAMES = " | psi-cat --keep frames"
GENERATED = "psi-synth --kind rich --size 640 --seed 4100 --count 3" + CROP
TIMED = "psi-synth --kind room --size 640 --seed 4101 --frames {} --speed 0.3" + CROP + FRAMES
SCORED = "psi-synth --kind rich --size 320 --seed 4102 --frames 8 --speed 0.5 --count 5"
# A grid's spacing, and the frames through which it is followed.
GRIDS = [(140, 9), (35, 3)]
MODES = ["", " --plain", " -m starter", " -m starter --plain"]


def run(command, stdin=b""):
    environment = {**os.environ, "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}"}
    return subprocess.check_output(
        ["bash", "-o", "pipefail", "-c", command], input=stdin, env=environment
    )


def with_psi(command):
    def estimate(frames):
        pair = io.BytesIO()
        psi_stream.write([{"key": "pair", "frames": frames}], pair)
        (found,) = psi_stream.read(io.BytesIO(run(command, pair.getvalue())))
        return found["flow"][0]

    return estimate


def with_opencv(method):
    return lambda frames: method.calc(*(cv2.cvtColor(f, cv2.COLOR_RGB2GRAY) for f in frames), None)


def dense(data):
    pairs = list(psi_stream.read(io.BytesIO(data)))
    methods = {
        **{f"psi-flow{mode}": with_psi(f"psi-flow{mode}") for mode in MODES},
        "DeepFlow": with_opencv(cv2.optflow.createOptFlow_DeepFlow()),
        "DIS medium": with_opencv(cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)),
    }
    print(f"{'':32}{'seconds':>8}  error of each pair")
    for name, estimate in methods.items():
        began = time.perf_counter()
        flows = [estimate(pair["frames"][:2]) for pair in pairs]
        seconds = (time.perf_counter() - began) / len(pairs)
        errors = [
            np.linalg.norm(flow - pair["truth.flow"][0], axis=-1)
            for flow, pair in zip(flows, pairs, strict=True)
        ]
        print(f"{name:32}{seconds:8.2f} ", *(f"{np.nanmean(error):6.2f}" for error in errors))


def steps_a_second(command, spacing, clip):
    began = time.perf_counter()
    data = run(f"{command} --grid {spacing}", clip)
    seconds = time.perf_counter() - began
    points, frames = next(psi_stream.read(io.BytesIO(data)))["visible"].shape
    return f"{points * (frames - 1) / seconds:6.0f} at {points:3}"


def tracks():
    timed, scored = [(step, run(TIMED.format(frames))) for step, frames in GRIDS], run(SCORED)
    print(f"\n{'':32}average Jaccard  point-steps a second")
    for command in [tool + mode for tool in ("psi-flow", "psi-kltrace") for mode in MODES]:
        if command == "psi-kltrace -m starter --plain":  # which --plain implies
            continue
        lines = run(f"{command} --points-from truth.points | psi-eval --json tracks", scored)
        score = np.mean([json.loads(line)["scores"]["aj"] for line in lines.splitlines()])
        speeds = [] if " " in command else [steps_a_second(command, *case) for case in timed]
        print(f"{command:32}{score:15.3f}", *speeds, flush=True)


if __name__ == "__main__":
    dense(Path(sys.argv[1]).read_bytes() if sys.argv[1:] else run(GENERATED))
    tracks()
