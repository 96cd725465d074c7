"""Fuzzes psi-convert's readers. Whatever the input, each gives records or one line of cause.

$FUZZ_EXAMPLES sets how many inputs each test tries.
"""

import contextlib
import io
import os
import pickle

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from PIL import Image
from scipy.io import savemat

import psi_convert
import psi_stream

fuzzed = settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", 150)))
PIXELS = np.arange(2 * 3 * 4 * 3, dtype="u1").reshape(2, 3, 4, 3)
ARRAYS = npst.arrays(
    st.sampled_from(["u1", "i8", "f4", "?", "S2"]),
    npst.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4),
)
CHANGES = st.lists(
    st.tuples(st.integers(0, 9999), st.integers(0, 2), st.binary(max_size=2)),
    min_size=1,
    max_size=3,
)
HDF5 = {
    "spelkebench": {"a/rgb": PIXELS[0], "a/segment": PIXELS[..., 0], "a/centroid": np.ones((2, 2))},
    "3deditbench": {
        "image1": PIXELS[0],
        "image2": PIXELS[1],
        "GT_segment": PIXELS[0, ..., 0],
        "K": np.eye(3),
        "R": np.eye(3),
        "T": np.ones(3),
        "point_prompt": np.ones(2),
    },
    "nyu": {"images": np.zeros((1, 3, 640, 480), "u1"), "depths": np.ones((1, 640, 480), "f4")},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


def picture(pixels, kind):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind)
    return file.getvalue()


def changed(data, changes):
    for place, removed, added in changes:
        place %= len(data) + 1
        data = data[:place] + added + data[place + removed :]
    return data


def convert(benchmark, path):
    """The number of bytes in the stream."""
    out = io.BytesIO()
    psi_stream.write(psi_convert.convert(benchmark, [str(path)]), out)
    return out.tell()


def survives(benchmark, path, write, fault):
    """The sound file converts, and the faulty one does too or is refused."""
    write(None)
    assert convert(benchmark, path)
    write(fault)
    with contextlib.suppress(ValueError), np.errstate(all="ignore"):
        convert(benchmark, path)


@fuzzed
@given(st.sampled_from([2, 4, 5]), st.booleans(), CHANGES)
def test_a_damaged_pickle(folder, protocol, as_jpeg, changes):
    frames = [picture(frame, "JPEG") for frame in PIXELS] if as_jpeg else PIXELS
    video = {"video": frames, "points": np.full((1, 2, 2), 0.5), "occluded": np.zeros((1, 2), "?")}
    data = pickle.dumps({"a": video}, protocol)
    path = folder / "videos.pkl"
    survives("tapvid", path, lambda fault: path.write_bytes(changed(data, fault or [])), changes)


@fuzzed
@given(st.sampled_from(list(HDF5)), st.integers(0, 99), ARRAYS | st.just("a group"))
def test_anything_in_place_of_an_array(folder, benchmark, which, value):
    def write(fault):
        with h5py.File(folder / "arrays.h5", "w") as file:
            for i, (name, array) in enumerate(HDF5[benchmark].items()):
                array = array if fault is None or i != which % len(HDF5[benchmark]) else fault
                file[name] = file.create_group("other") if isinstance(array, str) else array

    savemat(folder / "splits.mat", {"testNdxs": [[1]]})
    survives(benchmark, folder / "arrays.h5", write, value)


@fuzzed
@given(st.sampled_from(["rgb.txt", "depth.txt", "a.png", "b.png"]), CHANGES)
def test_a_damaged_file_of_a_sequence(folder, name, changes):
    files = {"rgb.txt": b"# list\n1.0 a.png\n", "depth.txt": b"1.01 b.png\n"}
    files |= {
        "a.png": picture(PIXELS[0], "PNG"),
        "b.png": picture(np.full((3, 4), 5000, "u2"), "PNG"),
    }

    def write(fault):
        for each, data in files.items():
            (folder / each).write_bytes(changed(data, fault) if fault and each == name else data)

    survives("bonn", folder, write, changes)
