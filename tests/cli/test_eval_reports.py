"""psi-eval's summary, its rows, and the comparison of two runs."""

import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from support import refusal, run, stream


def scored(values, keys="abcdefghij"):
    return stream(*({"key": key, "x": x} for key, x in zip(keys, values, strict=False)))


def compare(folder, first, second, options="--json", keys=range(1000), call=run):
    """The second run lists its clips backwards."""
    keys = [str(key) for key in keys]
    for name, values, step in (("first", first, 1), ("second", second, -1)):
        data = scored(values[::step], keys[: len(values)][::step])
        run("psi-eval attached --score x --json -o {}", folder / name, stdin=data)
    return call(f"psi-eval compare first - {options} <second", cwd=folder)


def test_the_summary_gives_the_mean_and_its_error():
    data = scored([1, 2.0, np.float32([[2, np.nan, 7]]), math.nan])
    assert run("psi-eval attached --score x", stdin=data).decode() == (
        "attached           mean  std_error      clips\n"
        "x                 2.500      1.041          3\n"
        "1 of 4 clips had nothing to score.\n"
    )


def test_rows_carry_the_settings_that_made_them():
    pipeline = "psi-synth --count 2 --size 16 --seed 7 | psi-eval flow --baseline zero --cells 4"
    rows = [json.loads(line) for line in run(f"{pipeline} --json").splitlines()]
    head, *cells = [line.split("\t") for line in run(f"{pipeline} --tsv").decode().splitlines()]
    assert head == ["key", *rows[0]["scores"], "settings"]
    for row, (key, *scores, settings) in zip(rows, cells, strict=True):
        assert (key, json.loads(settings)) == (row["key"], row["settings"])
        assert list(map(float, scores)) == list(row["scores"].values())
        assert row["settings"]["psi-synth"]["seed"] == 7
        assert row["settings"]["psi-eval"] == {"baseline": "zero", "cells": 4}


def test_keys_stay_text_in_a_table():
    data = scored([1, 2, math.nan], ["a\tb\nc", "=1+2", '"é'])
    lines = run("psi-eval attached --score x --tsv", stdin=data).decode().splitlines()
    assert [line.split("\t")[:2] for line in lines[1:]] == [
        ["a\\x09b\\x0ac", "1"],
        ["\\x3d1+2", "2"],
        ["\\x22é", "nan"],
    ]


def test_students_own_example(tmp_path):
    """The hours of sleep gained with two drugs, from "The Probable Error of a Mean" (1908)."""
    first = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0]
    second = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]
    expected = {"clips": 10, "first": 0.75, "second": 2.33, "difference": 1.58}
    expected |= {"std_error": 0.38896, "low": 0.70011, "high": 2.45989, "t": 4.0621, "p": 0.0028329}
    assert json.loads(compare(tmp_path, first, second)) == approx({"score": "x"} | expected, 1e-4)
    for options, tolerance in (("", 1e-3), ("--tsv", 1e-4)):
        head, row = map(str.split, compare(tmp_path, first, second, options).decode().splitlines())
        assert dict(zip(head[1:], map(float, row[1:]), strict=True)) == approx(expected, tolerance)


def tail(t, freedom):
    """The chance of a larger |T|, by integrating its density over the angle atan(t / √freedom)."""
    angles = (np.arange(100_000) + 0.5) / 100_000
    beyond = math.pi / 2 - math.atan(abs(t) / freedom**0.5)
    part, whole = (
        (np.sin(angles * reach) ** (freedom - 1)).sum() * reach for reach in (beyond, math.pi / 2)
    )
    return part / whole


@given(st.integers(0, 2**32), st.integers(2, 300), st.floats(-1, 1))
def test_the_t_test_follows_the_definition(tmp_path_factory, seed, count, shift):
    first, second = np.random.default_rng(seed).normal([[0], [shift]], 1, (2, count))
    row = json.loads(compare(tmp_path_factory.mktemp("runs"), first.tolist(), second.tolist()))
    error = (second - first).std(ddof=1) / count**0.5
    t = (second - first).mean() / error
    assert (row["std_error"], row["t"]) == approx((error, t))
    assert row["p"] == approx(tail(t, count - 1), rel=1e-5, abs=0)
    assert tail((row["high"] - row["low"]) / 2 / error, count - 1) == approx(0.05, 1e-5)


def test_runs_that_cannot_be_tested(tmp_path):
    assert json.loads(compare(tmp_path, [1, 2], [1, 2]))["p"] is None
    assert json.loads(compare(tmp_path, [1, 2], [2, 3]))["p"] == 0
    one = json.loads(compare(tmp_path, [1, math.nan], [3, 5]))
    assert (one["clips"], one["difference"], one["low"], one["p"]) == (1, 2, None, None)


def test_runs_must_have_the_same_clips_once_each(tmp_path):
    assert "first lacks the clip '2'" in compare(tmp_path, [1, 2], [2, 4, 9], call=refusal)
    row = json.loads(compare(tmp_path, [1, 2], [2, 4, 9], "--json --shared-keys"))
    assert (row["clips"], row["difference"]) == (2, 1.5)
    assert "'a' comes twice" in compare(tmp_path, [1, 2], [1, 2], keys="aa", call=refusal)
    assert "both runs" in compare(tmp_path, [1, math.nan], [math.nan, 2], call=refusal)
    assert "line 1: this is not" in refusal("psi-eval compare - first", stdin=b"[", cwd=tmp_path)
    assert "No such file" in refusal("psi-eval compare first third", cwd=tmp_path)


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "flows",
        "flow --baseline disc",
        "flow --last-object",
        "flow --tsv --json",
        "flow --score epe",
        "attached",
        "compare a",
        "compare a b --cells 4",
    ],
)
def test_usage_errors(arguments):
    refusal(f"psi-eval {arguments}", status=2)


def test_many_runs_are_tabled_by_the_settings_that_differ(tmp_path):
    values = {0: [1.0, 2, 6], 1: [2.0, 2, 2], 4: [0.0, 5, 1]}
    for zooms, scores in values.items():
        settings = {"psi-segment": {"zooms": zooms, "margin": 2}}
        clips = [{"key": str(i), "x": x, "settings": settings} for i, x in enumerate(scores)]
        run(f"psi-eval attached --score x --json -o {zooms}", stdin=stream(*clips), cwd=tmp_path)
    rows = map(json.loads, run("psi-eval compare --json 0 1 4", cwd=tmp_path).splitlines())
    for row, (zooms, scores) in zip(rows, values.items(), strict=True):
        reach = 4.3027 * np.std(scores, ddof=1) / math.sqrt(3)  # Student's t for 2 degrees
        assert (row["zooms"], row["clips"]) == (zooms, 3) and "margin" not in row
        assert (row["low"], row["high"]) == approx(
            np.mean(scores) + np.array([-reach, reach]), 1e-3
        )
