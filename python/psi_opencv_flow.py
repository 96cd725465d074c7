#!/usr/bin/env python3
"""An example filter: gives each clip the field `flow`, from OpenCV's DIS estimator.

    psi-decode --frames 2 --gap 0.2 --size 128 clips/ | psi_opencv_flow.py |
        psi-tokenize --codes-only -o shard.psi

To use another model, copy this file and replace `opencv_estimator`.
"""

import sys
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

import psi_stream

Picture = NDArray[np.uint8]
# From two RGB pictures [H,W,3] to each pixel's move [H,W,2]: x right and y down, in pixels.
Estimator = Callable[[Picture, Picture], NDArray[Any]]

LEAST_SIDE = 32  # DIS refuses pictures that are smaller than its coarsest patches


def opencv_estimator() -> Estimator:
    import cv2

    dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    dis.setFinestScale(0)  # the preset stops at half size, and training clips are small already

    def estimate(first: Picture, second: Picture) -> NDArray[Any]:
        height, width, _ = first.shape
        padding = [(0, max(LEAST_SIDE - side, 0)) for side in (height, width)]
        before, after = (
            np.pad(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), padding, "edge")
            for picture in (first, second)
        )
        unguessed: Any = None
        return np.asarray(dis.calc(before, after, unguessed))[:height, :width]

    return estimate


def add_flow(estimate: Estimator, record: psi_stream.Record) -> psi_stream.Record:
    """A long clip's parts share a frame, so each part can be done alone."""
    if "frames" not in record:
        raise ValueError("no field 'frames'")
    steps = [estimate(first, second) for first, second in pairwise(record["frames"])]
    return {**record, "flow": np.array(steps, np.float32)} if steps else record


def main() -> None:
    if sys.argv[1:] or sys.stdin.isatty():
        print(__doc__, end="", file=sys.stderr)
        sys.exit(0 if sys.argv[1:] in (["-h"], ["--help"]) else 2)
    try:
        estimate = opencv_estimator()
    except ImportError as error:
        sys.exit(f"psi_opencv_flow.py: {error}; install python3-opencv or opencv-python")
    psi_stream.run_filter(partial(add_flow, estimate))


if __name__ == "__main__":
    main()
