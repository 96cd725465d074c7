"""Sets psi-flow beside OpenCV's DeepFlow and DIS: mean endpoint error, and seconds a pair.

It takes a stream of pairs with truth.flow, or else generates some of 640 by 480 pixels. It needs
OpenCV with its contributed modules, as Debian's python3-opencv has. psi is timed as a command.
"""

import io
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

GENERATED = "psi-synth --kind rich --size 640 --seed 4100 --count 3 | psi-crop --box 0,80,640,480"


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


def main():
    data = Path(sys.argv[1]).read_bytes() if sys.argv[1:] else run(GENERATED)
    pairs = list(psi_stream.read(io.BytesIO(data)))
    methods = {
        "psi-flow": with_psi("psi-flow"),
        "psi-flow --plain": with_psi("psi-flow --plain"),
        "DeepFlow": with_opencv(cv2.optflow.createOptFlow_DeepFlow()),
        "DIS medium": with_opencv(cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)),
    }
    print(f"{'':18}{'seconds':>8}  error of each pair")
    for name, estimate in methods.items():
        began = time.perf_counter()
        flows = [estimate(pair["frames"][:2]) for pair in pairs]
        seconds = (time.perf_counter() - began) / len(pairs)
        errors = [
            np.linalg.norm(flow - pair["truth.flow"][0], axis=-1)
            for flow, pair in zip(flows, pairs, strict=True)
        ]
        print(f"{name:18}{seconds:8.2f} ", *(f"{np.nanmean(error):6.2f}" for error in errors))


if __name__ == "__main__":
    main()
