"""psi-poke and psi-tokenize."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenery import changed_starter, psnr, tabletops, texture
from support import records, refusal, stream


def picture(height=128, width=128, **fields):
    return stream({"key": "a", "frames": texture(height, width)[None], **fields})


def test_a_round_trip_resembles_the_frames():
    scenes = tabletops()
    back = records("psi-tokenize --codes-only | psi-tokenize --decode", stdin=stream(*scenes))
    assert np.mean([psnr(a["frames"], b["frames"]) for a, b in zip(scenes, back, strict=True)]) > 24


@settings(max_examples=10)
@given(st.integers(1, 400), st.integers(1, 400), st.tuples(*[st.integers(40, 215)] * 3))
def test_any_shape_comes_back_whole(height, width, colour):
    frames = np.full((1, height, width, 3), colour, np.uint8)
    (back,) = records(
        "psi-tokenize --codes-only | psi-tokenize -d", stdin=stream({"key": "a", "frames": frames})
    )
    assert back["frames"].shape == frames.shape
    assert np.abs(back["frames"].mean((0, 1, 2)) - colour).max() < 25


def test_flow_comes_back_in_the_pictures_pixels():
    flow = np.full((1, 200, 512, 2), (16, -8), np.float32)
    flow[0, :, :64] = np.nan
    (back,) = records(
        "psi-tokenize --codes-only | psi-tokenize -d", stdin=picture(200, 512, flow=flow)
    )
    assert np.abs(back["flow"][0, :, 128:].mean((0, 1)) - (16, -8)).max() < 1.5
    assert not back["known.flow"][0, :, :2].any() and back["known.flow"][0, :, 2:].all()


def test_pokes_are_as_long_in_the_model_at_any_size():
    small, large = (
        records("psi-poke --point 30,20 --directions 4 | psi-tokenize", stdin=picture(side, side))[
            0
        ]
        for side in (128, 512)
    )
    np.testing.assert_allclose(
        small["pokes"][0, :, 2:], [[6, 0], [0, 6], [-6, 0], [0, -6]], atol=1e-5
    )
    np.testing.assert_allclose(large["pokes"][0, :, 2:], small["pokes"][0, :, 2:] * 4, atol=1e-5)
    assert (small["codes.pokes"] == large["codes.pokes"]).all()
    assert small["pokes.patches"][0, 0].tolist() == [3, 2]
    assert large["pokes.patches"][0, 0].tolist() == [0, 0]


def test_a_copy_by_whole_patches_keeps_its_codes():
    (out,) = records("psi-poke --copy 20,20,16,-8 | psi-tokenize", stdin=picture())
    assert np.argwhere(out["known.rgb"][1]).tolist() == [[1, 4]]
    assert (out["codes.rgb"][1, 1, 4] == out["codes.rgb"][0, 2, 2]).all()


def test_erasing_forgets_the_patches_under_the_box():
    (out,) = records("psi-poke --erase 8,20,16,2 | psi-tokenize", stdin=picture())
    assert np.argwhere(out["known.rgb"][0] == 0).tolist() == [[2, 1], [2, 2]]


def test_a_grid_of_points_is_centred():
    (out,) = records("psi-poke --grid 40", stdin=picture(50, 90))
    assert out["points"].tolist() == [[25, 25], [65, 25]]


def test_peaks_are_the_highest_places_that_lie_apart():
    motion = np.zeros((128, 128), np.float32)
    motion[20:34, 10:24], motion[88:94, 38:44] = 0.9, 0.3
    (out,) = records("psi-poke --peaks 5", stdin=picture(motion=motion))
    assert np.abs(out["points"] - [[17, 27], [41, 91]]).max() <= 2


@pytest.mark.parametrize(
    ("pipeline", "cause"),
    [
        ("psi-poke --point 200,5", "outside the picture, which is 128 by 128"),
        ("psi-poke --points-from spots", "no field 'spots'"),
        ("psi-tokenize --flow-from wind", "no field 'wind'"),
        ("psi-tokenize --decode", "no codes"),
        ("psi-poke --camera 5,0,0 | psi-tokenize", "past the model's range"),
        ("psi-poke --camera 0,-0.3,0 | psi-tokenize", "value 2: -0.3 is past 0.296, the most"),
        ("psi-tokenize --model /dev/null", "not a safetensors file"),
        ("PSI_KERNELS=abacus psi-tokenize --device cpu", "no kernel table"),
    ],
)
def test_refusals_leave_no_file(pipeline, cause, tmp_path):
    assert cause in refusal(pipeline + " -o {}", tmp_path / "out.psi", stdin=picture())
    assert not list(tmp_path.iterdir())


def test_codes_from_another_quantizer_are_refused(tmp_path):
    other = changed_starter(tmp_path / "m", lambda config: config["modalities"][0].update(gain=3))
    for tool in ("psi-tokenize --decode", "psi-seq | psi-sample"):
        assert "wrong model" in refusal("psi-tokenize -m {} | " + tool, other, stdin=picture())
