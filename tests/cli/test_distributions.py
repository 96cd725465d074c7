"""Distributions, divergences between variants, and surprise, from the starter."""

import numpy as np
import pytest
from support import records, refusal, run, stream

SCENES = "psi-synth --kind tabletop --seed 31 --count {}"
ASK = "psi-tokenize | psi-seq -l rgb0,rgb1:0.1 | psi-sample "
PATCH = 8


@pytest.fixture(scope="module")
def scene():
    return run(SCENES, 1)


@pytest.fixture(scope="module")
def chances(scene):
    return records(ASK + "--probabilities", stdin=scene)[0]["probabilities.rgb1"].squeeze()


def test_each_asked_patch_has_a_distribution(chances):
    totals = chances.sum(-1)
    assert chances.shape == (16, 16, 4096) and (totals == 0).sum() == 26
    np.testing.assert_allclose(totals[totals > 0], 1, atol=1e-4)


def test_the_likeliest_codes_are_the_top_of_the_distribution(scene, chances):
    (record,) = records(ASK + "--likeliest 5", stdin=scene)
    codes, theirs = record["likeliest.rgb1"].squeeze(), record["probabilities.rgb1"].squeeze()
    np.testing.assert_array_equal(theirs, -np.sort(-chances)[..., :5])
    np.testing.assert_array_equal(theirs, np.take_along_axis(chances, codes.astype(int), -1))


def test_the_divergence_is_that_of_the_variants_own_distribution(scene, chances, tmp_path):
    dotted = run("psi-poke --dot 60,60", stdin=scene)
    run("psi-tokenize -o variants", stdin=dotted, cwd=tmp_path)
    command = ASK.replace("psi-seq", "psi-seq --variants variants") + "--divergence"
    (record,) = records(command, stdin=scene, cwd=tmp_path)
    p, q = (
        chances,
        records(ASK + "--probabilities", stdin=dotted)[0]["probabilities.rgb1"].squeeze(),
    )
    expected = (p * (np.log(p + 1e-30) - np.log(q + 1e-30))).sum(-1)
    assert expected.max() > 0.5
    np.testing.assert_allclose(record["divergence.rgb1"].squeeze(), expected, atol=0.05, rtol=0.1)


def test_a_variant_that_changes_nothing_diverges_nowhere(scene, tmp_path):
    run("psi-tokenize -o same", stdin=scene, cwd=tmp_path)
    command = ASK.replace("psi-seq", "psi-seq --variants same") + "--divergence"
    assert records(command, stdin=scene, cwd=tmp_path)[0]["divergence.rgb1"].max() < 1e-3


def test_tracing_in_the_shell_peaks_where_psi_kltrace_does(tmp_path):
    run("psi-synth --seed 32 --count 12 -o scenes", cwd=tmp_path)
    traced = records(
        "psi-poke --dot 60,68 scenes | psi-tokenize -o dotted && psi-tokenize scenes |"
        " psi-seq -l rgb0,rgb1:0.1 --variants dotted | psi-sample --divergence",
        cwd=tmp_path,
    )
    tracked = records("psi-kltrace --zooms 0 --point 60,68 scenes", cwd=tmp_path)
    apart = []
    for ours, theirs in zip(traced, tracked, strict=True):
        row, column = np.unravel_index(ours["divergence.rgb1"].squeeze().argmax(), (16, 16))
        if theirs["visible"][0, 1]:
            apart.append(
                abs(PATCH * (np.array([column, row]) + 0.5) - theirs["tracks"][0, 1]).max()
            )
    assert len(apart) >= 8 and np.mean(np.less_equal(apart, PATCH)) >= 0.8


def test_a_pasted_block_is_surprising():
    scenes, random, places = records("psi-synth --seed 33 --count 40"), np.random.default_rng(0), []
    for scene, other in zip(scenes, scenes[1:] + scenes[:1], strict=True):
        y, x = random.integers(0, 15, 2)
        places.append(np.s_[y : y + 2, x : x + 2])
        block = np.s_[PATCH * y : PATCH * (y + 2), PATCH * x : PATCH * (x + 2)]
        scene["frames"] = scene["frames"].copy()
        scene["frames"][1][block] = other["frames"][0][block]
    scored = records(
        "psi-tokenize | psi-seq -l rgb0,rgb1 | psi-sample --score", stdin=stream(*scenes)
    )
    maps = [record["surprise.rgb1"].reshape(16, 16) for record in scored]
    high = [m[at].mean() > np.quantile(m, 0.75) for m, at in zip(maps, places, strict=True)]
    assert np.mean(high) >= 0.9


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (ASK + "--divergence", "needs pokes, candidate actions, or psi-seq --variants"),
        ("psi-tokenize | psi-seq -l rgb0,rgb1 | psi-sample --likeliest 3", "asks for nothing"),
    ],
)
def test_a_question_that_the_prompt_cannot_answer_is_refused(scene, command, cause):
    assert cause in refusal(command, stdin=scene)
