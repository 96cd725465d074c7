"""psi-convert, on small files with the benchmarks' layouts."""

import json
import os
import pickle
import shlex
import sys

import h5py
import numpy as np
import pytest
from support import BUILD, records, refusal, run, stream

from psi_benchmarks import tapvid

CONVERT = shlex.join([sys.executable, "-B", str(BUILD / "bin/psi-convert")])
PIXELS = np.random.default_rng(0).integers(0, 256, (4, 12, 20, 3), "u1")
MASKS = PIXELS[:2, :, :, 0] > 99
VIDEO = {
    "video": PIXELS,
    "points": np.asfortranarray([[(x, y) for x in (0, 0.25, 0.5, 1)] for y in (0.5, 0, -0.25)]),
    "occluded": np.array([[0, 0, 1, 0], [1, 1, 1, 1], [1, 1, 0, 0]], bool),
}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_hdf5(name, arrays):
    with h5py.File(name, "w") as file:
        file.update(arrays)


def write_pickle(content, protocol=4):
    with open("in", "wb") as file:
        pickle.dump(content, file, protocol)


def scores(task, data):
    return json.loads(run(f"psi-eval {task} --json", stdin=data))["scores"]


def test_spelkebench():
    scene = {"rgb": PIXELS[0], "segment": MASKS * np.uint8(255), "centroid": [(19, 2), (3, 11)]}
    write_hdf5("in", {f"{key}/{name}": scene[name] for key in "ab" for name in scene})
    first, second = records(f"{CONVERT} spelkebench in")
    expected = {"key": "a", "source": "in", "frames": PIXELS[:1], "truth.segments": MASKS}
    np.testing.assert_equal(first, expected | {"truth.points": [[19.5, 2.5], [3.5, 11.5]]})
    assert scores("segments", stream(second | {"segments": MASKS.astype("u1")}))["f1"] == 1


def test_3deditbench():
    scene = {"image1": PIXELS[0], "image2": PIXELS[1], "GT_segment": MASKS[0], "T": [1, 2, 3]}
    scene |= {"K": [[30, 0, 9.5], [0, 31, 5.5], [0, 0, 1]], "point_prompt": [4, 7]}
    write_hdf5("mug.hdf5", scene | {"R": [[0, -1, 0], [1, 0, 0], [0, 0, 1]]})
    run(f"{CONVERT} 3deditbench mug.hdf5 -o out")
    (record,) = records("cat out")
    expected = {"key": "mug", "source": "mug.hdf5", "frames": PIXELS[:2]}
    expected |= {"intrinsics": [30, 31, 10, 6], "truth.points": [[4.5, 7.5]]}
    expected |= {"transform": [[0, -1, 0, 1], [1, 0, 0, 2], [0, 0, 1, 3]]}
    np.testing.assert_equal(record, expected | {"truth.segments": MASKS[:1]})
    psnr = -10 * np.log10(((PIXELS[0] / 255 - PIXELS[1] / 255) ** 2).mean())
    assert scores("frames --baseline unedited", stream(record))["psnr"] == pytest.approx(psnr)


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_tapvid(protocol):
    write_pickle({"walk": VIDEO}, protocol)
    (record,) = records(f"{CONVERT} tapvid in")
    assert record["key"] == "walk"
    np.testing.assert_equal(record["frames"], PIXELS)
    assert record["truth.tracks"][0].tolist() == [[0, 6], [5, 6], [10, 6], [20, 6]]
    assert record["truth.visible"].tolist() == [[1, 1, 0, 1], [0, 0, 1, 1]]
    assert record["truth.points"].tolist() == [[0, 6, 0], [10, 0, 2]]
    distance = scores("tracks --baseline zero --side 0", stream(record))["ad"]
    assert distance == pytest.approx((5 + 20 + np.hypot(10, 3)) / 3)


@pytest.mark.parametrize(("frames", "starts"), [(0, [0, 1, 2]), (3, [0, 2]), (4, [0])])
def test_long_videos_travel_in_parts(frames, starts, monkeypatch):
    write_pickle([VIDEO])
    whole = scores("tracks --baseline zero", run(f"{CONVERT} tapvid in"))
    monkeypatch.setattr(tapvid, "PART_BYTES", frames * PIXELS[0].nbytes)
    parts = [p | {"truth.visible": p["truth.visible"].astype("u1")} for p in tapvid.records("in")]
    assert [(part["key"], part["start"]) for part in parts] == [("0", start) for start in starts]
    assert scores("tracks --baseline zero", stream(*parts)) == whole


class Call:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


BAD_PICKLES = {
    "asks to run posix.mkdir": {"a": Call(os.mkdir, "ran")},
    "asks to run builtins.eval": {"a": Call(eval, "open('ran', 'w')")},
    "a: an array is damaged": {"a": {"video": Call(np.ndarray, (1,), "O", bytes(8))}},
    "other than numbers": {"a": {"video": np.array([b"JPEG"], object)}},
    "a: no 'points'": {"a": {"video": PIXELS}},
    "not numbers [N,4,2]": {"a": VIDEO | {"points": VIDEO["points"][:, :3]}},
    "not pixels of uint8": {"a": VIDEO | {"video": PIXELS / 255}},
    "neither a dict": 3,
}


@pytest.mark.parametrize("cause", BAD_PICKLES)
def test_bad_pickles_run_nothing_and_leave_no_file(cause):
    write_pickle(BAD_PICKLES[cause])
    assert cause in refusal(f"{CONVERT} tapvid in -o out")
    assert os.listdir() == ["in"]


def test_other_bad_input():
    write_hdf5("in", {"a/rgb": PIXELS[0]})
    assert "in: a: no 'segment'" in refusal(f"{CONVERT} spelkebench in")
    assert "in: no 'image1'" in refusal(f"{CONVERT} 3deditbench in")
    assert "not a sound pickle" in refusal(f"{CONVERT} tapvid /dev/null")
    assert "none: No such file" in refusal(f"{CONVERT} spelkebench none")
    refusal(f"{CONVERT} kubric in", status=2)
