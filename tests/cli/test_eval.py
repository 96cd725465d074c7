"""psi-eval's scores, against cases worked by hand and NumPy written from the definitions."""

import itertools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from pytest import approx
from support import BEGIN, pack, records, refusal, run, stream

NAN = np.nan
SEEDS = st.integers(0, 2**32)


def score(task, *contents):
    """The scores that the one clip has."""
    (line,) = run(f"psi-eval {task} --json", stdin=stream(*contents)).splitlines()
    return {name: value for name, value in json.loads(line)["scores"].items() if value is not None}


def summary(task, *contents):
    lines = run(f"psi-eval {task}", stdin=stream(*contents)).decode().splitlines()
    return {line.split()[0]: line.split()[1:] for line in lines}


def case(name, found, real, dtype="f4", **fields):
    both = {name: np.array(found, dtype), f"truth.{name}": np.array(real, dtype)}
    return {"key": "a", **both, **fields}


def cells(array, side):
    height, width, *rest = array.shape
    return array.reshape(side, height // side, side, width // side, *rest).mean((1, 3))


def test_flow_by_hand():
    real = [[[(0, 0), (100, 0), (1, 1), (NAN, NAN), (2, 2), (0, 0)]]]
    found = [[[(3, 4), (104, 0), (1, 1), (50, 50), (NAN, 0), (1, 0)]]]
    record = case("flow", found, real)
    assert score("flow", record) == approx(
        {"epe": 2.5, "median": 2.5, "over_1px": 0.5, "outliers": 0.25, "coverage": 0.8}
    )
    assert score("flow --baseline zero", record)["epe"] == approx((100 + 3 * 2**0.5) / 5)
    record["truth.unoccluded"] = np.uint8([[[0, 1, 1, 1, 0, 0]]])
    assert score("flow --unoccluded", record)["epe"] == 2


@given(SEEDS, st.integers(1, 9))
def test_flow_in_parts_and_cells(seed, width):
    found, real = np.random.default_rng(seed).integers(-3, 4, (2, 3, 6, 2 * width, 2))
    parts = [
        case("flow", found[:2], real[:2], start=0, last=False),
        case("flow", found[2:], real[2:], start=2, last=True),
    ]
    errors = np.linalg.norm(found - real, axis=-1)
    scores = score("flow", *parts)
    assert scores["epe"] == approx(errors.mean())
    assert scores["median"] == approx(np.median(errors, axis=(1, 2)).mean())
    by_cell = np.linalg.norm([cells(pair, 2) for pair in found - real], axis=-1)
    assert score("flow --cells 2", *parts)["epe"] == approx(by_cell.mean(), abs=1e-6)


def test_pooled_outliers_weigh_every_pixel_alike():
    sparse = case("flow", [[[(9, 0)] * 4]], [[[(0, 0)] + [(NAN, NAN)] * 3]])
    dense = case("flow", [[[(9, 0)] * 4]], [[[(9, 0)] * 4]])
    lines = summary("flow", sparse, dense)
    assert (float(lines["outliers"][0]), float(lines["pooled_outliers"][0])) == (0.5, 0.2)


def tracked(found, real, seen, shown, points, height=256, width=256):
    frames = np.zeros((np.shape(real)[1], height, width, 3), "u1")
    flags = case("visible", seen, shown, "u1")
    return case("tracks", found, real, frames=frames, points=np.float32(points)) | flags


def test_tracks_by_hand():
    # After the query: exact; 4 away; hidden and called visible; exact and called hidden; unknown.
    real = [[(9, 9)] * 5 + [(NAN, NAN)]]
    found = [[(99, 99), (9, 9), (13, 9), (9, 9), (9, 9), (9, 9)]]
    record = tracked(found, real, [[1, 1, 1, 1, 0, 1]], [[1, 1, 1, 0, 1, 0]], [(9, 9)])
    assert score("tracks", record) == approx(
        {"aj": (3 * 1 / 5 + 2 * 2 / 4) / 5, "ad": 4 / 3, "delta": (3 * 2 / 3 + 2) / 5, "oa": 0.5}
    )
    assert score("tracks --side 512", record)["ad"] == approx(8 / 3)
    assert score("tracks --baseline visible", record)["oa"] == 0.75
    assert score("tracks --baseline zero", record) == {"aj": 0.75, "ad": 0, "delta": 1, "oa": 0.75}


@given(SEEDS, st.sampled_from(["first", "strided"]), st.integers(1, 6))
def test_tracks_in_parts_follow_the_definitions(seed, mode, cut):
    random = np.random.default_rng(seed)
    real = random.uniform(0, 20, (9, 8, 2)).astype("f4")
    found = real + random.normal(0, 0.7, real.shape).astype("f4")
    seen, shown = random.random((2, 9, 8)) < 0.7
    first = random.integers(0, 5, (9, 1))
    asked = np.arange(8) > first if mode == "first" else np.arange(8) != first
    distance = np.linalg.norm((found - real) * (256 / 32, 256 / 20), axis=-1)[asked]
    said, true = seen[asked], shown[asked]
    near = [true & (distance < threshold) for threshold in (1, 2, 4, 8, 16)]
    expected = {
        "aj": np.mean([(n & said).sum() / (true.sum() + (said & ~n).sum()) for n in near]),
        "ad": distance[true].mean(),
        "delta": np.mean([n.sum() / true.sum() for n in near]),
        "oa": (said == true).mean(),
    }
    points = np.hstack([real[:, 0], first])
    head, tail = (
        tracked(*(a[:, span] for a in (found, real, seen, shown)), points, 20, 32)
        for span in (slice(0, cut + 1), slice(cut, None))
    )
    del tail["points"]
    parts = head | {"last": False}, tail | {"start": cut}
    assert score(f"tracks --mode {mode}", *parts) == approx(expected)


def test_true_flow_scores_the_next_frame_of_a_track():
    (scene,) = records("psi-synth --size 32 --frames 3 --seed 3")
    y, x = np.mgrid[:32, :32].reshape(2, -1)
    scene["points"] = np.float32([x + 0.5, y + 0.5, x % 2]).T
    shown = scene["truth.unoccluded"][x % 2, y, x] == 1
    lengths = np.linalg.norm(scene["truth.flow"][x % 2, y, x], axis=-1)
    scores = score("tracks --baseline zero --side 0", scene)
    assert 0 < shown.mean() < 1
    assert (scores["ad"], scores["oa"]) == approx((lengths[shown].mean(), shown.mean()), abs=1e-5)


def strips(*spans):
    return np.uint8([[[a <= x < b for x in range(40)]] for a, b in spans]).reshape(-1, 1, 40)


def test_segments_by_hand():
    real = strips((0, 10), (10, 30), (12, 16), (0, 0))
    found = strips((0, 7), (10, 20), (35, 40), (0, 0))
    points = np.float32([(1.5, 0.5), (13.5, 0.5), (36.5, 0.5), (NAN, 0)])
    record = case("segments", found, real, "u1", points=points)
    hits = (5 + 1) / 9  # IoU 0.7 passes five thresholds, and 0.5 one
    assert score("segments", record) == approx(
        {"point_iou": 0.55, "miou": 1.6 / 3, "ar": hits / 3, "ap": hits / 4, "f1": hits / 3.5}
    )
    nothing = case("segments", strips(), real, "u1")
    assert score("segments", nothing) == {"miou": 0, "ar": 0, "ap": 0, "f1": 0}
    nothing["truth.points"] = points[:1]
    assert score("segments --baseline disc", nothing)["point_iou"] == 0.7
    assert score("segments --baseline disc --radius 2", nothing)["point_iou"] == 0.4


@given(SEEDS, st.integers(1, 5), st.integers(1, 5))
def test_segments_are_matched_as_well_as_by_trying_every_pairing(seed, reals, founds):
    random = np.random.default_rng(seed)
    levels = random.random((40, 50))  # masks that share it overlap heavily, so greed goes wrong
    masks = levels + random.normal(0, 0.02, (10, 40, 50)) < random.uniform(0.2, 1, (10, 1, 1))
    real, found = masks[:reals], masks[reals : reals + founds]
    iou = np.zeros((5, 5))
    iou[:reals, :founds] = (real[:, None] & found).sum((2, 3)) / (real[:, None] | found).sum((2, 3))
    best = max((iou[range(5), order] for order in itertools.permutations(range(5))), key=sum)
    hits = np.mean([(best >= step / 20).sum() for step in range(10, 19)])
    scores = score("segments", case("segments", found, real, "u1"))
    assert (scores["ar"], scores["ap"]) == approx((hits / reals, hits / founds))
    assert scores["miou"] == approx(iou[:reals].max(1).mean())


def test_the_last_object_counts_only_where_it_fills_a_cell():
    real = np.zeros((2, 64, 64), "u1")
    real[0, 32:] = real[1, 4:8, 4:12] = 1
    found = real.copy()
    found[1, :, 8:] = 0
    good = case("segments", found, real, "u1", points=np.float32([(9, 40), (5, 5)]))
    assert score("segments --last-object", good) == {"point_iou": 0.5, "miou": 0.5}
    astride = good | {"truth.segments": np.roll(real, 1, axis=1)}
    lines = summary("segments --last-object", good, astride)
    assert lines["point_iou"] == ["0.5000", "-", "1"]
    assert " ".join(lines["1"]) == "of 2 clips had nothing to score."


def area_under_curve(motion, thing):
    return (np.sign(motion[thing][:, None] - motion[~thing]).mean() + 1) / 2


def test_motion_by_hand():
    record = case("motion", [[0.1, 0.4, 0.4, 0.8, 0.9]], [[0, 0, 1, 1, NAN]])
    assert score("motion", record) == {"auc": 3.5 / 4}


@given(SEEDS)
def test_motion_by_pixel_by_cell_and_pooled(seed):
    random = np.random.default_rng(seed)
    masks = (random.random((2, 2, 8, 8)) < 0.3).astype("u1")
    masks[..., :2, :2], masks[..., :2, 2:4] = 1, 0
    things = masks.any(1)
    motion = np.float32(random.integers(0, 7, (2, 8, 8)) + 2 * things) / 8
    both = [{"key": "a", "motion": motion[i], "truth.segments": masks[i]} for i in (0, 1)]
    assert score("motion", both[0])["auc"] == approx(area_under_curve(motion[0], things[0]))
    by_cell = area_under_curve(cells(motion[0], 4), cells(things[0], 4) > 0.5)
    assert score("motion --cells 4", both[0])["auc"] == approx(by_cell)
    pooled = float(summary("motion", *both)["pooled_auc"][0])
    assert pooled == approx(area_under_curve(motion, things), abs=1e-4)


def test_depth_by_hand():
    record = case("depth", [[2, 4, 6, 10, 5, NAN, 9, 9]], [[1, 2, 3, 4, 5, 6, NAN, 0]])
    assert score("depth", record) == approx(  # ratios 1, 1, 1, 1.25, 0.5 and none
        {"delta1": 3 / 6, "delta2": 4 / 6, "delta3": 4 / 6, "abs_rel": 0.75 / 5}
    )
    assert score("depth --align none", record)["delta1"] == approx(1 / 6)
    slope = {"key": "a", "truth.depth": np.float32([[35], [25], [15]])}
    assert score("depth --baseline flat", slope)["delta1"] == approx(1 / 3)
    assert score("depth --baseline ramp --ramp 4", slope)["abs_rel"] == approx(0, abs=1e-6)


@given(SEEDS, st.floats(0.01, 100), st.sampled_from([12, 3]))
def test_depth_follows_the_definition_at_any_scale(seed, scale, side):
    found, real = np.random.default_rng(seed).uniform(1, 3, (2, 12, 12))
    ratio = cells(found, side) / cells(real, side)
    ratio /= np.median(ratio)
    scores = score(f"depth --cells {side}", case("depth", found * scale, real))
    assert scores["delta1"] == approx((np.maximum(ratio, 1 / ratio) < 1.25).mean())
    assert scores["abs_rel"] == approx(np.abs(ratio - 1).mean(), abs=1e-6)


@given(SEEDS, st.sampled_from(["nyu", "bonn"]))
def test_indoor_benchmarks_align_the_medians_and_clamp(seed, benchmark):
    random = np.random.default_rng(seed)
    real = random.uniform(0.1, 10, (9, 10))
    found = 7 * real * random.lognormal(0, 0.5, real.shape) - 3
    real[0] = NAN
    scores = score("depth", case("depth", found, real, benchmark=benchmark))
    found, real = found[1:], real[1:]
    ratio = (found * np.median(real) / np.median(found)).clip(0.1, 10) / real
    assert scores["delta1"] == approx((np.maximum(ratio, 1 / ratio) < 1.25).mean())
    assert scores["abs_rel"] == approx(np.abs(ratio - 1).mean(), abs=1e-6)


def greys(*levels):
    return np.zeros((len(levels), 32, 32, 3), "u1") + np.uint8(levels)[:, None, None, None]


def test_frames_by_hand():
    record = {"key": "a", "frames": greys(0, 51, 102), "futures": greys(0, 51)[:, None]}
    floor = 2.55**2
    expected = {"psnr": 10 * np.log10(5) + 50, "ssim": (floor / (51**2 + floor) + 1) / 2}
    assert score("frames", record) == approx(expected | {"still": 0.5})
    assert score("frames --still 51", record)["still"] == 1
    assert score("frames --baseline unedited", record)["psnr"] == approx(20 * np.log10(5))
    assert float(summary("frames", record, record)["pooled_psnr"][0]) == approx(16.99)
    later = approx(10 * np.log10(5 * 2.5))
    assert score("frames --frame 2", record)["psnr"] == later
    assert score("frames", record | {"sampled.rgb2": 0})["psnr"] == later
    assert score("frames", record | {"truth.futures": greys(102)[0]})["psnr"] == later
    assert score("frames", record | {"frames": greys(0)}) == {"still": 0.5}


@given(SEEDS, st.integers(11, 20), st.integers(11, 20))
def test_psnr_and_ssim_follow_their_definitions(seed, height, width):
    random = np.random.default_rng(seed)
    frames = random.integers(0, 200, (3, height, width, 3), "u1")
    futures = frames[1:] + random.integers(0, 56, (2, 2, height, width, 3), "u1")
    line = np.exp(-(np.arange(-5, 6) ** 2) / 4.5)
    window = np.outer(line, line) / line.sum() ** 2

    def blur(pictures):
        return (sliding_window_view(pictures, (11, 11), (-3, -2)) * window).sum((-2, -1))

    a, b = futures / 255, frames[1:] / 255
    mean_a, mean_b = blur(a), blur(b)
    spread = blur(a * a) - mean_a**2 + blur(b * b) - mean_b**2
    ssim = (2 * mean_a * mean_b + 0.01**2) / (mean_a**2 + mean_b**2 + 0.01**2)
    ssim *= (2 * (blur(a * b) - mean_a * mean_b) + 0.03**2) / (spread + 0.03**2)
    psnr = -10 * np.log10(((a - b) ** 2).mean((2, 3, 4)))
    scores = score("frames", {"key": "a", "frames": frames, "futures": futures})
    assert (scores["psnr"], scores["ssim"]) == approx((psnr.mean(), ssim.mean()))


def test_the_ceiling_is_the_round_trip_of_the_truth():
    (scene,) = records("psi-synth --size 96 --seed 2")
    (decoded,) = records("psi-synth --size 96 --seed 2 | psi-tokenize | psi-tokenize -d")
    for baseline, frame in {"quantized": 0, "ceiling": 1}.items():
        expected = score("frames", scene | {"futures": decoded["frames"][frame][None, None]})
        assert score(f"frames --baseline {baseline}", scene) == expected
    other = stream(scene | {"quantizers": dict.fromkeys(decoded["quantizers"], "0" * 16)})
    assert "quantizer" in refusal("psi-eval frames --baseline ceiling", stdin=other)
    assert "does not go" in refusal("psi-eval frames -m model", status=2)


def test_one_moving_cell_is_motion():
    futures, flows = greys(9, 9, 9, 9)[:, None], np.zeros((4, 1, 32, 32, 2), "f4")
    futures[0, 0, :2, :2, 1] = futures[1, 0, 0, 0] = 100
    flows[:3, 0, :2, :2] = 0.1
    record = {"key": "a", "frames": greys(9), "futures.flow": flows}
    assert score("frames", record) == {"still_flow": 0.25}
    assert score("frames", record | {"futures": futures})["still"] == 0.75


def test_edit_adherence():
    masks = case("futures.segments", strips((0, 10), (5, 20)), strips((0, 10)), "u1")
    record = masks | {"frames": np.zeros((2, 1, 40, 3), "u1")}
    record["futures"] = np.zeros((2, 1, 1, 40, 3), "u1")
    assert score("frames", record) == {"psnr": 100, "adherence": 0.625, "still": 1}
    assert score("frames", record | {"futures.segments": strips()})["adherence"] == 0


FLOW = case("flow", *np.zeros((2, 1, 2, 2, 2)))
REFUSED = {
    "no field 'flow'": ("flow", [{"key": "a", "truth.flow": FLOW["flow"]}]),
    "axis 2 should have size 2": ("flow", [FLOW | {"flow": FLOW["flow"][:, :, :1]}]),
    "no field 'truth.unoccluded'": ("flow --unoccluded", [FLOW]),
    "no clip has usable truth.depth": ("depth", [FLOW]),
    "no clip has usable truth.flow": ("flow", []),
    "lacks its last part": ("flow", [FLOW | {"last": False}]),
    "without the one before": ("flow", [FLOW | {"start": 4}]),
    "where the tracks began": ("tracks", [FLOW | {"frames": greys(0, 0)}]),
    "no field 'futures'": ("frames", [{"key": "a", "frames": greys(0, 0)}]),
    "lacks the one before": ("frames --frame 3", [{"key": "a", "frames": greys(0, 0)}]),
    "neither a number nor an array": ("attached --score key", [FLOW]),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_bad_records_leave_no_file(cause, tmp_path):
    task, contents = REFUSED[cause]
    assert cause in refusal(f"psi-eval {task} --tsv -o out", stdin=stream(*contents), cwd=tmp_path)
    assert not list(tmp_path.iterdir())


@given(SEEDS)
def test_flow_is_scored_where_another_is_known(seed):
    random = np.random.default_rng(seed)
    found, real, other = random.normal(size=(3, 2, 5, 6, 2)).astype("f4")
    other[:, random.random((5, 6)) < 0.5] = NAN
    other[:, 0, 0] = 0
    errors = np.linalg.norm(found - real, axis=-1)[np.isfinite(other[..., 0])]
    got = score("flow --where labels", case("flow", found, real, labels=other))
    assert got["epe"] == approx(errors.mean(), rel=1e-4) and got["coverage"] == 1


def moved_at(columns, height=8, width=512):
    flow = np.full((1, height, width, 2), 1.4, "f4")  # under a 256th of the width
    flow[0, :, columns] = 0, 2.1
    return {"key": "a", "truth.flow": flow}


def test_motion_takes_its_truth_from_flow():
    rising = np.tile(np.linspace(0, 1, 512, dtype="f4"), (8, 1))
    assert score("motion", moved_at(np.s_[256:]) | {"motion": rising})["auc"] == 1
    assert score("motion", moved_at(np.s_[128:384]) | {"motion": rising})["auc"] == approx(0.5)


def test_a_prior_is_where_another_stream_moves_at_any_size(tmp_path):
    (tmp_path / "prior").write_bytes(stream(moved_at(np.s_[:250], 20, 520)))
    task = f"motion --prior {tmp_path}/prior"
    assert score(task, moved_at(np.s_[:200]))["auc"] > 0.9
    assert score(task, moved_at(np.s_[300:]))["auc"] < 0.1
    (tmp_path / "prior").write_bytes(stream({"key": "a"}))
    assert "no clip has" in refusal(f"psi-eval {task}", stdin=stream(moved_at(0)))
    lost = {"psi": "end", "records": 1, "skipped": 1, "causes": ["a.mp4: cut short"]}
    (tmp_path / "prior").write_bytes(pack(BEGIN, moved_at(0), lost))
    assert "a.mp4" in refusal(f"psi-eval {task}", stdin=stream(moved_at(0)))
