"""psi-flow, and psi-kltrace's flow."""

import os
import pty
import re

import numpy as np
import pytest
from footage import video
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scenery import panning, texture
from support import records, refusal, run, stream

from models import STARTER, load, save


def clip(frames, **fields):
    return {"key": "a", "frames": frames, **fields}


def flow_of(frames, command="psi-flow"):
    (out,) = records(command, stdin=stream(clip(frames)))
    assert out["flow"].dtype == np.float32
    assert out["flow"].shape == (len(frames) - 1, *frames.shape[1:3], 2)
    return out["flow"]


def errors(flow, truth):
    return np.linalg.norm(flow - truth, axis=-1)


def sliding_square(width=104):
    """A square that moves over still ground, off the grid of patches; and the true flow."""
    frames, truth = panning(2, (0, 0), 72, width), np.zeros((72, width, 2))
    frames[0, 19:55, 29:65] = frames[1, 21:57, 34:70] = texture(36, 36, seed=3) // 2
    truth[19:55, 29:65] = (5, 2)
    return frames, truth


def test_a_pan_has_no_seams_between_tiles():
    error = errors(flow_of(panning(2, (7, -3), 70, 300), "psi-flow --detail 1"), (7, -3))
    inside = error[0, 4:, :-8]
    assert inside.mean() < 0.15
    assert inside.mean(0).max() < 0.3


# The matcher gains nothing from enlarging a picture that fits its view.
@pytest.mark.parametrize(("model", "width"), [("starter", 104), ("matcher", 300)])
def test_finer_levels_and_choosing_each_lower_the_error(model, width):
    frames, truth = sliding_square(width)
    plain, whole, fine = (
        errors(flow_of(frames, f"psi-flow -m {model} {options}"), truth).mean()
        for options in ("--detail 0 --plain", "--detail 0", "")
    )
    assert fine < whole < 0.7 * plain
    assert fine < 0.15


def test_tiles_go_where_the_pictures_differ():
    frames = panning(2, (0, 0), 64, 900)
    frames[1, :, 790:] = frames[0, :, 788:-2]
    flow = flow_of(frames, "psi-flow --detail 1 --tiles 1")[0]
    assert errors(flow[:, 810:880], (2, 0)).mean() < 0.2
    assert errors(flow[:, :700], (0, 0)).mean() < 0.1


def test_a_picture_within_the_tolerance_gets_no_tiles():
    frames = panning(2, (3, 1), 40, 300)
    assert (
        flow_of(frames, "psi-flow --tolerance 1") == flow_of(frames, "psi-flow --detail 0")
    ).all()


def test_equal_frames_have_no_flow():
    assert not flow_of(panning(2, (0, 0), 300, 500)).any()


@settings(max_examples=5)
@given(st.integers(1, 60), st.integers(1, 400))
@example(1, 1)
@example(700, 2)
def test_every_pixel_of_any_shape_gets_a_flow(height, width):
    frames = np.stack([texture(height, width, seed) for seed in (1, 2)])
    assert np.isfinite(flow_of(frames, "psi-flow --detail 1 --tiles 1")).all()


def test_flow_does_not_depend_on_parts_names_or_threads():
    frames = panning(3, (2, 1), 24, 200)
    parts = clip(frames[:2], start=0, last=False), clip(frames[1:], start=1, last=True)
    renamed = stream(*({**part, "key": "b"} for part in parts))
    first, second = records("psi-flow --detail 1 --threads 1", stdin=renamed)
    whole = flow_of(frames, "psi-flow --detail 1 --threads 3")
    assert (np.concatenate([first["flow"], second["flow"]]) == whole).all()


def test_points_are_followed_through_parts():
    frames = panning(3, (-9, 4))
    parts = clip(frames[:2], start=0, last=False), clip(frames[1:], start=1, last=True)
    first, second = records("psi-flow -p 50,40 -p 100.2,30,1 -p 12,50", stdin=stream(*parts))
    assert "flow" not in first
    assert first["visible"].tolist() == [[1, 1], [1, 1], [1, 1]]
    assert np.abs(first["tracks"][1, 0] - (109.2, 26)).max() < 0.3
    assert second["visible"][:, 1].tolist() == [1, 1, 0]
    assert np.abs(second["tracks"][:2, 1] - [[32, 48], [91.2, 34]]).max() < 0.3


def test_a_covered_point_is_hidden_and_then_found_again():
    frames = panning(3, (2, 0))
    frames[1, 20:76, 44:100] = texture(56, 56, seed=5) // 4
    (out,) = records("psi-flow --point 70,48", stdin=stream(clip(frames)))
    assert out["visible"][0].tolist() == [1, 0, 1]
    assert np.abs(out["tracks"][0, 2] - (74, 48)).max() < 0.3


def test_tracing_gives_dense_flow():
    frames, truth = sliding_square()
    error = errors(flow_of(frames, "psi-kltrace --flow")[0], truth)
    assert error[19:55, 29:65].mean() < 1
    assert error.mean() < 0.3


@pytest.mark.parametrize(("height", "width", "patches"), [(128, 128, 64), (150, 333, 32)])
def test_sparse_flow_labels_just_the_traced_patches(height, width, patches):
    step = np.array([4, -3]) * width // 128
    pair = stream(clip(panning(2, step, height, width)))
    (out,) = records("psi-kltrace --flow --sparse 0.25 | psi-tokenize", stdin=pair)
    known = np.isfinite(out["flow"][..., 0])
    assert errors(out["flow"][known], step).mean() < 0.5 * np.linalg.norm(step)
    assert out["known.flow"].sum() == patches


def test_patches_are_read_where_tracers_label_them():
    frames = panning(2, (4, -3), 48, 128)
    read = flow_of(frames, "psi-flow --patches")
    traced = flow_of(frames, "psi-kltrace --flow --sparse 1 --masks 2")
    assert (np.isnan(read) == np.isnan(traced)).all()
    assert np.nanmean(errors(read, (4, -3))) < 1


def test_sparse_labels_fall_elsewhere_in_another_picture():
    flow = flow_of(panning(3, (1, 0), 40, 128), "psi-kltrace --flow --sparse 0.1")
    assert (np.isnan(flow[0]) != np.isnan(flow[1])).any()


def test_only_tracing_does_without_flow_tokens(tmp_path):
    config, tensors = load(STARTER)
    del config["modalities"][1]
    model = save(tmp_path / "m", config, {k: v for k, v in tensors.items() if "flow" not in k})
    pair = stream(clip(panning(2, (1, 0), 16, 128)))
    assert "'flow'" in refusal("psi-flow -m {}", model, stdin=pair)
    assert "flow" in records("psi-kltrace --flow --sparse 0.1 -m {}", model, stdin=pair)[0]


@pytest.mark.parametrize(
    ("command", "status", "cause"),
    [
        ("psi-flow", 1, "two frames"),
        ("psi-kltrace --flow", 1, "two frames"),
        ("psi-flow --point 1,1 --grid 8", 2, "one of"),
        ("psi-kltrace --flow --point 1,1", 2, "not both"),
        ("psi-flow --patches --point 1,1", 2, "not both"),
        ("psi-kltrace --sparse 0.5 --point 1,1", 2, "needs --flow"),
    ],
)
def test_refusals(command, status, cause):
    assert cause in refusal(command, status=status, stdin=stream(clip(panning(1, (0, 0)))))


def test_the_least_response_leaves_dense_flow_whole():
    flow = flow_of(panning(2, (2, 1), 16, 128), "psi-kltrace --flow --detail 0 --least-response 99")
    assert np.isfinite(flow).all()


def test_a_terminal_is_told_the_time_left_in_a_long_clip(tmp_path):
    path = video(tmp_path / "a.mkv", panning(9, (1, 0), 32, 48))
    first, *_, last = parts = records("psi-decode --budget 0.02 {}", path)
    assert first["duration"] == pytest.approx(0.9) and "duration" not in last
    terminal, errors_to = pty.openpty()
    run("psi-flow 2>{}", os.ttyname(errors_to), stdin=stream(*parts))
    shown = os.read(terminal, 4096).decode()
    os.close(terminal)
    os.close(errors_to)
    assert len(first["frames"]) < 6 and re.search(r"frame 2, 0:00:\d\d left", shown)
