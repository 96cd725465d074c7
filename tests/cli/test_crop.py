"""psi-crop: each field stays true of the new picture."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import attempt, records, refusal, run, stream

HEIGHT, WIDTH = 48, 64
DRIFT = np.float32([3, -2])  # of everything in `ramps`, each frame


def centres(height, width):
    return np.stack(np.meshgrid(np.arange(width), np.arange(height)), -1) + np.float32(0.5)


def ramps(frames=3):
    """A clip whose red and green say where in its first frame each pixel came from."""
    places = np.stack([centres(HEIGHT, WIDTH) - t * DRIFT for t in range(frames)])
    colours = np.concatenate([places * 2 + 40, np.full_like(places[..., :1], 128)], -1)
    start = np.float32([[20.5, 30.5], [50, 10]])
    return {
        "key": "ramps",
        "frames": colours.astype("u1"),
        "flow": np.broadcast_to(DRIFT, (frames - 1, HEIGHT, WIDTH, 2)).copy(),
        "depth": places[0, ..., 0].astype("f4"),
        "truth.segments": (places[:1, ..., 0] < 32).astype("u1"),
        "points": np.float32([[23.5, 28.5, 1]]),
        "truth.tracks": (start[:, None] + np.arange(frames)[:, None] * DRIFT).astype("f4"),
        "truth.visible": np.ones((2, frames), "u1"),
        "pokes": np.float32([[[20, 30, 4, -2]]]),
        "camera": np.ones((frames - 1, 6), "f4"),
        "intrinsics": np.float32([70, 70, 32, 24]),
        "note": "passes",
    }


def crop(options, *contents):
    return records(f"psi-crop {options}", stdin=stream(*contents))


def origins(record):
    return (record["frames"][..., :2] - 40.0) / 2


def test_a_box_is_an_exact_copy():
    clip = ramps()
    (out,) = crop("--box 10,20,30,16", clip)
    assert np.array_equal(out["frames"], clip["frames"][:, 20:36, 10:40])
    assert np.array_equal(out["flow"], clip["flow"][:, 20:36, 10:40])
    assert np.array_equal(out["depth"], clip["depth"][20:36, 10:40])
    assert np.array_equal(out["truth.segments"], clip["truth.segments"][:, 20:36, 10:40])
    assert out["points"].tolist() == [[13.5, 8.5, 1]]
    assert out["truth.visible"].tolist() == [[1, 1, 1], [0, 0, 0]]
    assert out["intrinsics"].tolist() == [70, 70, 22, 4]
    assert np.array_equal(out["camera"], clip["camera"])
    assert out["crop.size"].tolist() == [HEIGHT, WIDTH]
    assert (out["key"], out["note"]) == ("ramps", "passes")


def test_stretching_scales_each_axis():
    (out,) = crop("--size 32x96", ramps())
    assert out["frames"].shape == (3, 96, 32, 3)
    assert np.all(out["flow"] == [1.5, -4])
    assert out["pokes"].tolist() == [[[10, 60, 2, -4]]]
    assert out["intrinsics"].tolist() == [35, 140, 16, 48]


def test_a_square_is_central_and_pokes_in_model_pixels_keep_their_length():
    (out,) = crop("--square --size 24", {**ramps(), "pokes.unit": "model"})
    assert out["crop.view"].tolist() == [[0.5, 0.5, -4, 0]] * 3
    assert out["pokes"].tolist() == [[[6, 15, 4, -2]]]


@given(
    st.integers(0, 2**32), st.sampled_from(["", "--follow flow", "--shake 3"]), st.integers(20, 70)
)
def test_fields_agree_with_the_pixels_under_any_zoom(seed, moves, size):
    (out,) = crop(f"--square --size {size} --zoom 3 {moves} --seed {seed}", ramps())
    scale, shifts = out["crop.view"][0, :2], out["crop.view"][:, 2:]
    inner = np.s_[6:-6, 6:-6]
    for t in range(3):
        stated = (centres(size, size) - shifts[t]) / scale - t * DRIFT
        assert np.abs(origins(out)[t] - stated)[inner].max() < 0.4  # bytes round by 0.25
        back = (out["truth.tracks"][:, t] - shifts[t]) / scale
        assert np.allclose(back, ramps()["truth.tracks"][:, t], atol=1e-3)
    # What a pixel shows is found again at the end of its flow.
    change = (origins(out)[0] - origins(out)[1])[inner].mean((0, 1))
    assert np.allclose(out["flow"][0, 0, 0] / scale, change, atol=0.3)
    assert np.abs(out["depth"] - origins(out)[0, ..., 0]).max() < 0.8
    assert np.allclose(out["points"][0, :2], out["truth.tracks"][0, 1], atol=1e-3)
    inside = ((out["truth.tracks"] >= 0) & (out["truth.tracks"] <= size)).all(-1)
    assert np.array_equal(out["truth.visible"], inside)
    assert ("camera" in out) == ("intrinsics" in out) == bool(np.all(shifts == shifts[0]))


def test_following_cancels_the_flow_where_there_is_room():
    variants = crop("--zoom 4 --follow flow --variants 20", ramps())
    assert sum(np.abs(out["flow"]).max() < 1e-3 for out in variants) >= 5


def test_flow_that_leaves_the_window_is_occluded():
    clip = {**ramps(2), "unoccluded": np.ones((1, HEIGHT, WIDTH), "u1")}
    (out,) = crop("--box 8,8,10,10", clip)
    wanted = np.zeros((1, 10, 10), "u1")
    wanted[:, 2:, :7] = 1
    assert np.array_equal(out["unoccluded"], wanted)


def test_variants_differ_and_depend_on_seed_and_key_alone():
    other = {**ramps(), "key": "other"}
    options = "--zoom 2 --noise 0.05 --variants 3"
    both = crop(f"{options} --threads 3", other, ramps())
    alone = crop(f"{options} --threads 1", ramps())
    assert [out["key"] for out in both[3:]] == ["ramps~0", "ramps~1", "ramps~2"]
    assert len({out["frames"].tobytes() for out in both}) == 6
    for found, wanted in zip(both[3:], alone, strict=True):
        assert np.array_equal(found["frames"], wanted["frames"])
        assert np.array_equal(found["truth.tracks"], wanted["truth.tracks"])
    assert not np.array_equal(crop(f"{options} --seed 1", ramps())[0]["frames"], alone[0]["frames"])


def test_share_and_noise_have_the_stated_statistics():
    grey = {"key": "grey", "frames": np.full((1, 24, 24, 3), 128, "u1")}
    zooms = np.array(
        [o["crop.view"][0, 0] for o in crop("--zoom 3 --share 0.3 --variants 400", grey)]
    )
    assert 0.22 < (zooms > 1).mean() < 0.38
    assert 2.8 < zooms.max() <= 3
    noisy = np.array([o["frames"].std() / 255 for o in crop("--noise 0.1 --variants 400", grey)])
    assert 0.42 < (noisy == 0).mean() < 0.58
    assert 0.09 < noisy.max() < 0.11
    gains = np.array([o["frames"].mean() / 128 for o in crop("--flicker 0.1 --variants 400", grey)])
    assert gains.std() == pytest.approx(0.1 / np.sqrt(6), rel=0.25)


def test_the_parts_of_a_clip_are_cropped_alike():
    frames = ramps(5)["frames"]
    first = {"key": "b", "frames": frames[:3], "start": 0, "last": False}
    second = {"key": "b", "frames": frames[2:], "start": 2, "last": True}
    for seed in range(4):
        options = f"--zoom 2 --noise 0.1 --flicker 0.1 --seed {seed}"
        whole, *parts = crop(options, {"key": "b", "frames": frames}, first, second)
        assert np.array_equal(parts[0]["frames"], whole["frames"][:3])
        assert np.array_equal(parts[1]["frames"], whole["frames"][2:])
    assert "in parts" in refusal("psi-crop --zoom 2 --variants 2", stdin=stream(first, second))


def test_undoing_two_crops_restores_places():
    clip = ramps()
    (out,) = records(
        "psi-crop --box 8,4,40,32 | psi-crop --box 2,6,20,20 --size 40 | psi-crop --undo",
        stdin=stream(clip),
    )
    inside = np.zeros((HEIGHT, WIDTH), bool)
    inside[10:30, 10:30] = True
    assert np.array_equal(np.isfinite(out["depth"]), inside)
    assert np.array_equal(out["depth"][inside], clip["depth"][inside])
    assert np.all(out["flow"][:, inside] == DRIFT) and np.isnan(out["flow"][:, ~inside]).all()
    assert np.abs(out["frames"] - clip["frames"].astype(int))[:, inside].max() <= 1
    assert not out["frames"][:, ~inside].any()
    for name in "points", "pokes", "intrinsics":
        assert np.allclose(out[name], clip[name])
    assert not [name for name in out if name.startswith(("crop.", "truth."))]


def test_kept_originals_come_back():
    clip = ramps()
    (out,) = records("psi-crop --zoom 3 --shake 2 --keep | psi-crop --undo", stdin=stream(clip))
    for name in "frames", "truth.segments", "truth.tracks", "truth.visible":
        assert np.array_equal(out[name], clip[name])
    assert np.nanmax(np.abs(out["flow"] - DRIFT)) < 1e-3


def test_scenes_keep_their_brightness_along_their_flow():
    recipe = "--zoom 3 --follow truth.flow --shake 4"
    for out in records(f"psi-synth --count 6 | psi-crop {recipe}"):
        seen = out["truth.unoccluded"][0] == 1
        x, y = (centres(128, 128) + out["truth.flow"][0])[seen].astype(int).clip(0, 127).T
        before, after = out["frames"].astype(int)
        assert np.median(np.abs(after[y, x] - before[seen])) <= 3


def test_what_cannot_stay_true_is_dropped():
    coded = run("psi-tokenize", stdin=stream({**ramps(), "normals": np.ones((HEIGHT, WIDTH, 3))}))
    assert b"'normals'" in attempt("psi-crop --square", stdin=coded).stderr
    (out,) = records("psi-crop --square", stdin=coded)
    assert out["crop.dropped"] == ["normals"]
    assert not {"normals", "codes.rgb", "known.flow", "view", "quantizers"} & set(out)


@pytest.mark.parametrize(
    ("options", "change", "cause"),
    [
        ("--box 40,0,30,30", {}, "outside the picture"),
        ("--square", {"depth": np.zeros((5, 5), "f4")}, "'depth'"),
        ("--square", {"points": np.zeros((1, 5), "f4")}, "'points'"),
        ("--square --follow absent", {}, "'absent'"),
        ("--undo", {}, "no field 'crop."),
        ("--undo", {"crop.size": np.int32([9, 9]), "crop.view": np.zeros((3, 4), "f4")}, "scale"),
    ],
)
def test_bad_records_are_refused(options, change, cause):
    assert cause in refusal(f"psi-crop {options}", stdin=stream({**ramps(), **change}))


@pytest.mark.parametrize(
    "options", ["", "--box 0,0,0,4", "--box 1.5,0,4,4", "--undo --square", "--square --variants 2"]
)
def test_bad_usage_is_refused(options):
    refusal(f"psi-crop {options}", status=2)
