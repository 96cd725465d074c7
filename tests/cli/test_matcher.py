"""Matches as features, codes of centres, the recipe of psi-matcher(7), and when its model runs."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recipes import make, table
from scenery import panning, texture
from support import ROOT, attempt, records, refusal, run, stream

from models import describe, load

MATCHER = ROOT / "models/matcher.safetensors"
ROTATION = np.array([[1, 1, 1], [1, 0, -1], [-1, 2, -1]]) / np.sqrt([[3], [2], [6]])


def clip(frames, **fields):
    return {"key": "a", "frames": frames, **fields}


def costs(frames, x, y, pixel, window, reach):
    """The cost volume of one patch, as psi-model(5) states it; NaN where a shift leaves."""
    side, half, margin = 128 // pixel, window // 2, 16
    small = frames.reshape(2, side, pixel, side, pixel, 3).mean((2, 4)) / 255 @ ROTATION.T
    first, second = np.pad(small, [(0, 0), (margin,) * 2, (margin,) * 2, (0, 0)], "edge")
    x, y = (8 * x + 4) // pixel, (8 * y + 4) // pixel

    def cut(frame, right=0, down=0):
        return frame[margin + y + down - half :, margin + x + right - half :][:window, :window]

    own = cut(first)
    unlike = ((own - own[half - 1 : half + 1, half - 1 : half + 1].mean((0, 1))) ** 2).sum(-1)
    away = ((np.arange(window) - half + 0.5) / half) ** 2
    weights = 1 / (1 + away + away[:, None]) / (1 + 16 * unlike)
    weights /= weights.sum()

    def cost(right, down):
        by = cut(second, right, down) - own
        total = (weights[..., None] * by**2).sum() - 0.9 * (weights * by[..., 0]).sum() ** 2
        return total + 1e-5 if 0 <= x + right <= side and 0 <= y + down <= side else np.nan

    shifts = range(-reach, reach + 1)
    return np.array([[cost(right, down) for right in shifts] for down in shifts])


@settings(max_examples=12)
@given(st.integers(0, 99), st.integers(0, 15), st.integers(0, 15))
def test_cost_volumes_match_numpy(seed, x, y):
    frames = np.stack([texture(128, 128, seed), texture(128, 128, seed + 1)])
    (out,) = records("psi-tokenize -m matcher", stdin=stream(clip(frames)))
    for first, scale in ((0, (1, 8, 3)), (55, (2, 6, 7))):
        volume = costs(frames, x, y, *scale).ravel()
        codes = out["codes.features"][0, y, x, first:]
        wanted = np.nan_to_num(32 * np.nanmin(volume) / volume, nan=-8)
        assert np.abs(codes[: len(volume)] - wanted).max() < 0.51
        assert abs(codes[len(volume) + 2] - 16 * np.log(1000 * np.nanmin(volume))) < 0.51


def test_the_best_shift_is_given_between_pixels():
    wide = texture(128, 1100).astype(float)
    frames = np.stack([wide[:, at : at + 512].reshape(128, 128, 4, 3).mean(2) for at in (9, 2)])
    (out,) = records("psi-tokenize -m matcher", stdin=stream(clip(frames.round().astype("u1"))))
    shifts = out["codes.features"][0, 1:-1, 1:-1, 49:51] / 32
    assert np.abs(np.median(shifts, (0, 1)) - (1.75, 0)).max() < 0.1


@settings(max_examples=8)
@given(st.floats(-13, 13), st.floats(-13, 13))
def test_codes_of_centres_are_right_on_average(x, y):
    flow = np.full((1, 16, 8, 16, 8, 2), 99, "f4")
    flow[:, :, 3:5, :, 3:5] = x, y
    record = clip(np.zeros((2, 128, 128, 3), "u1"), flow=flow.reshape(1, 128, 128, 2))
    (out,) = records("psi-tokenize -m matcher", stdin=stream(record))
    stated = load(MATCHER)[1]["flow.vectors"][out["codes.flow"].ravel()]
    assert len(np.unique(out["codes.flow"])) <= 4
    assert (np.abs(stated.mean(0) - (x, y)) <= 0.02 + 4.5 * stated.std(0) / 16).all()


def test_a_prompt_gives_the_shown_patches_and_gets_the_tools_answer():
    pair = stream(clip(panning(2, (5, -3), 64, 128)))
    (prompt,) = records("psi-tokenize -m matcher | psi-seq", stdin=pair)
    features = prompt["sequence"][prompt["sequence"][:, 0] == 0]
    assert len(features) == 128 == prompt["known.features"].sum()
    assert set(features[:, 3]) == set(range(4, 12))
    (out,) = records("psi-sample -m matcher", stdin=stream(prompt))
    assert np.abs(np.median(out["response"][0, 0, 0, 4:12], (0, 1)) - (5, -3)).max() < 0.2
    (read,) = records("psi-flow --patches", stdin=pair)
    assert np.median(np.abs(read["flow"][0, 4::8, 4::8] - out["response"][0, 0, 0, 4:12])) < 0.1


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("psi-tokenize", "two frames"),
        ("psi-segment -p 5,5", "two frames"),
        ("psi-kltrace --flow", "'rgb'"),
    ],
)
def test_refusals(command, cause):
    assert cause in refusal(f"{command} -m matcher", stdin=stream(clip(panning(1, (0, 0)))))


@pytest.mark.parametrize(
    ("command", "models"),
    [
        ("psi-kltrace -p 70,48", 2),
        ("psi-kltrace -p 70,48 --plain", 1),
        ("psi-kltrace -p 70,48 -m starter", 1),
    ],
)
def test_only_the_default_tracer_has_a_draft(command, models):
    result = attempt(f"PSI_TALLY=1 {command}", stdin=stream(clip(panning(2, (3, 1)))))
    assert result.returncode == 0 and result.stderr.count(b" tokens") == models


def test_the_matcher_is_the_default_for_flow():
    pair = stream(clip(panning(2, (3, 1), 40, 64)))
    default, matcher, starter = (
        records(f"psi-flow {model}", stdin=pair)[0]["flow"]
        for model in ("", "-m matcher", "-m starter")
    )
    assert (default == matcher).all() and (default != starter).any()


def test_a_version_4_model_gives_its_recorded_results():
    command = "psi-synth --size 32 | PSI_KERNELS=plain psi-flow --patches -m {}"
    (record,) = records(command, ROOT / "tests/fixtures/model-v4.safetensors")
    assert np.nanmean(np.abs(record["flow"]), (0, 1, 2)) == pytest.approx(
        (0.0588, 0.0655), abs=1e-3
    )


def test_the_recipe_trains_a_model_like_the_shipped_one(tmp_path):
    make("matcher", tmp_path)
    steps = [json.loads(line) for line in (tmp_path / "run/log.jsonl").read_text().splitlines()]
    steps = [step for step in steps if "loss" in step]
    assert steps[-1]["loss"] < steps[0]["loss"]
    new, shipped = describe(tmp_path / "new/model.safetensors"), describe("matcher")
    assert all(new[part] == shipped[part] for part in ("quantizers", "transformer"))
    new, shipped = table((tmp_path / "table.txt").read_text())["The same by the model alone"]
    assert float(shipped.split()[0]) < float(new.split()[0]) / 2


def test_the_shipped_model_beats_the_starter_on_generated_pairs():
    pairs = run("psi-synth --kind rich --size 128 --seed 2030 --count 8")

    def error(model):
        lines = run(f"psi-flow --detail 1 -m {model} | psi-eval --json flow", stdin=pairs)
        return np.mean([json.loads(line)["scores"]["epe"] for line in lines.splitlines()])

    assert error("matcher") < error("starter")
