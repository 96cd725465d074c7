"""SpelkeBench: one HDF5 file, with a group for each picture."""

from collections.abc import Iterator

import h5py
import numpy as np

from psi_benchmarks.arrays import ANY, HALF_PIXEL, take, take_pixels
from psi_stream import Record


def scene(group: h5py.Group) -> Record:
    picture = take_pixels(group, "rgb", ANY, ANY)
    masks = take(group, "segment", ANY, *picture.shape[:2])
    points = take(group, "centroid", len(masks), 2)
    return {
        "frames": picture[None],
        "truth.segments": masks != 0,
        "truth.points": (points + HALF_PIXEL).astype(np.float32),
    }


def records(path: str) -> Iterator[Record]:
    with h5py.File(path, "r") as file:
        for name in file:
            try:
                yield {"key": name, **scene(file.get(name))}
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from error
