"""psi-dump's forms for other programs: CSV, TAP-Vid's arrays and COCO's JSON."""

import csv
import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from support import refusal, run, stream

TRACKS = np.float32([[[1, 2], [3, 4.5], [5, 6]], [[7, 8], [9, 10], [11, 12]]])
VISIBLE = np.uint8([[1, 1, 0], [0, 1, 1]])


def tracked(key="a"):
    """A clip of 16 by 32 pixels, in two parts."""
    frames = np.zeros((2, 16, 32, 3), "u1")
    first, second = (
        {"key": key, "start": t, "last": t == 1, "frames": frames}
        | {"tracks": TRACKS[:, t : t + 2].copy(), "visible": VISIBLE[:, t : t + 2].copy()}
        for t in (0, 1)
    )
    return stream(first | {"points": np.float32([[1, 2, 0], [9, 10, 1]])}, second)


@pytest.mark.parametrize(("key", "cell"), [('a,"b"', 'a,"b"'), ("=1+1", r"\x3d1+1")])
def test_csv_has_each_point_of_each_frame_once_and_a_key_stays_text(key, cell):
    rows = list(csv.DictReader(io.StringIO(run("psi-dump --csv", stdin=tracked(key)).decode())))
    assert len(rows) == VISIBLE.size and {row["key"] for row in rows} == {cell}
    for row in rows:
        at = int(row["point"]), int(row["frame"])
        assert [float(row[name]) for name in ("x", "y", "visible")] == [*TRACKS[at], VISIBLE[at]]


def test_tapvid_arrays_are_in_its_square_and_its_order(tmp_path):
    run("psi-dump --tapvid -o t.npz", stdin=tracked(), cwd=tmp_path)
    found = np.load(tmp_path / "t.npz")
    np.testing.assert_array_equal(found["tracks"], TRACKS * (8, 16))
    np.testing.assert_array_equal(found["occluded"], 1 - VISIBLE)
    np.testing.assert_array_equal(found["query_points"], [[0, 32, 8], [1, 160, 72]])


def decode_runs(size, counts):
    runs, value, shift = [], 0, 0
    for character in counts.encode():
        bits = character - 48
        value, shift = value | (bits & 31) << shift, shift + 5
        if not bits & 32:
            runs.append(value - ((bits & 16) << (shift - 4)) + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return np.repeat(np.arange(len(runs)) % 2, runs).reshape(size, order="F")


@given(arrays.arrays("u1", arrays.array_shapes(min_dims=4, max_dims=4), elements=st.integers(0, 1)))
def test_coco_holds_every_mask_that_is_not_empty(small):
    masks = small.repeat(9, 2).repeat(5, 3)
    coco = json.loads(run("psi-dump --coco", stdin=stream({"key": 'a"', "masks": masks})))
    frames = {image["id"]: image["frame"] for image in coco["images"]}
    found = np.zeros_like(masks)
    for note in coco["annotations"]:
        mask = found[note["track_id"], frames[note["image_id"]]]
        mask[:] = decode_runs(**note["segmentation"])
        y, x = np.nonzero(mask)
        assert note["bbox"] == [x.min(), y.min(), np.ptp(x) + 1, np.ptp(y) + 1]
        assert note["area"] == len(x)
    assert len(frames) == masks.shape[1] and (found == masks).all()


@pytest.mark.parametrize(("form", "field"), [("--csv", "tracks"), ("--coco", "segments")])
def test_a_record_without_the_result_is_refused(form, field):
    assert field in refusal(f"psi-dump {form}", stdin=stream({"key": "a"}))
