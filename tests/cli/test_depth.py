"""psi-depth, against the true depth of generated scenes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import attempt, records, refusal, stream

SCENE = "psi-synth --kind tabletop --seed 3"


def delta1(depth, truth):
    ratio = depth / truth
    ratio /= np.median(ratio)
    return (np.maximum(ratio, 1 / ratio) < 1.25).mean()


def test_depth_is_right_up_to_a_factor_and_has_a_median_near_one():
    for record in records(SCENE + " --count 2 | psi-depth"):
        assert delta1(record["depth"], record["truth.depth"]) > 0.8
        assert 0.9 < np.median(record["depth"]) < 1.1


def test_depth_by_parallax_is_right_up_to_a_factor_near_one():
    for record in records(SCENE + " --count 2 | psi-depth --via flow"):
        depth, truth = record["depth"], record["truth.depth"]
        assert delta1(depth, truth) > 0.8
        assert 0.6 < np.median(depth / truth) < 1.6
        assert record["depth.estimated"] is True


@pytest.mark.parametrize(("via", "least"), [("views", 0.6), ("tracers", 0.2)])
def test_generated_views_show_parallax(via, least):
    [record] = records(
        SCENE + " | psi-depth --via {} --directions 1 --baseline 0.25 --parallel 32", via
    )
    near, truly_near = 1 / record["depth"], 1 / record["truth.depth"]
    assert np.corrcoef(near.ravel(), truly_near.ravel())[0, 1] > least


def test_a_wide_picture_is_covered_whole_whatever_its_name():
    [scene] = records(SCENE + " --size 200")
    frames = scene["frames"][:1, 40:170]
    one, other = records(
        "psi-depth --directions 2 --samples 2",
        stdin=stream({"key": "a", "frames": frames}, {"key": "b", "frames": frames}),
    )
    assert delta1(one["depth"], scene["truth.depth"][40:170]) > 0.7
    assert np.array_equal(one["depth"], other["depth"])


@settings(max_examples=3, deadline=None, derandomize=True)
@given(st.integers(1, 300), st.integers(1, 300))
def test_any_picture_gets_a_positive_depth(height, width):
    frames = np.random.default_rng(0).integers(0, 256, (1, height, width, 3), np.uint8)
    [record] = records("psi-depth --directions 1", stdin=stream({"key": "a", "frames": frames}))
    assert record["depth"].shape == (height, width)
    assert np.isfinite(record["depth"]).all() and (record["depth"] > 0).all()


def test_refusals():
    assert "range of 0.4" in refusal("psi-depth --baseline 0.5", stdin=stream())
    assert "past 0.296, the most" in refusal("psi-depth --baseline 0.3", stdin=stream())
    assert "frames" in refusal("psi-depth", stdin=stream({"key": "a"}))


def test_the_tally_counts_one_frame_and_each_move():
    result = attempt(SCENE + " | PSI_TALLY=1 psi-depth --directions 2")
    tokens, operations = (float(word) for word in result.stderr.split()[3::2])
    frame, move, pointers, width, layers = 1280, 7, 256, 384, 8
    assert tokens == frame + 2 * (move + pointers)
    answers, seen_by_answers = 2 * pointers, 2 * pointers * (frame + move + 1)
    seen = sum(range(frame + 1)) + 2 * sum(range(frame + 1, frame + move + 1)) + seen_by_answers
    products = 3 * width * layers * tokens + 9 * width * ((layers - 1) * tokens + answers)
    attention = 2 * ((layers - 1) * seen + seen_by_answers)
    assert operations == pytest.approx(2 * width * (products + attention + 4096 * answers), 1e-5)
