"""The recipes of psi-experiments(7), at their smoke size."""

import json
import math
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from footage import noise, video
from hypothesis import given, settings
from hypothesis import strategies as st
from recipes import make, modalities, scores, table
from support import BUILD, ROOT, attempt, records, run, unpack

PARTS = ROOT / "pipelines/recipe.d"
MODELS = ["base", "control", "flow", "structure"]
LAST = "structure/model.safetensors"


@pytest.fixture(scope="module")
def cycle(tmp_path_factory):
    out = tmp_path_factory.mktemp("cycle") / "it's $(a) run"
    make("cycle", out)
    return out


def test_the_cycle_adds_modalities_beside_a_control_of_equal_length(cycle):
    rows = table((cycle / "table.txt").read_text())
    assert rows["Steps"] == ["4", "10", "10", "10", "-"]
    assert max(map(float, rows["RGB loss"][:2])) < math.log(4096)
    known = [set(modalities(cycle / name / "model.safetensors")) for name in MODELS]
    assert known[0] == known[1] == {"rgb", "camera"}
    assert known[2] - known[1] == {"flow"}
    assert known[3] - known[2] == {"depth", "segments"}


def test_the_table_sets_tokens_against_labels_on_the_same_pixels(cycle):
    labels, tokens = cycle / "control/traced.json", cycle / "flow/flow-tokens.json"
    assert scores(labels, "coverage") == scores(tokens, "coverage")
    before, after = np.mean(scores(labels, "epe")), np.mean(scores(tokens, "epe"))
    row = table((cycle / "table.txt").read_text())["Flow error: traced to tokens"]
    assert list(map(float, row[:3])) == pytest.approx([before, after, after - before], abs=1e-3)


def test_a_finished_cycle_is_left_alone_and_keeps_its_settings(cycle):
    assert make("cycle", cycle).decode() == (cycle / "table.txt").read_text()
    assert b"name another OUT" in make("cycle", cycle, "STEPS=9", call=attempt).stderr


def test_where_no_truth_exists_a_cycle_that_was_stopped_ends_in_the_same_weights(cycle, tmp_path):
    synth = tmp_path / "psi-synth"
    synth.write_text(f"#!/bin/sh\n'{BUILD}/bin/psi-synth' \"$@\" | psi-cat --drop truth\n")
    synth.chmod(0o755)
    command = "PATH={}:$PATH MAKEFLAGS= make -f {} SIZE=smoke OUT={} GOAL={}"
    for goal in ("control/model.safetensors", LAST):
        run(command, tmp_path, ROOT / "pipelines/cycle.mk", tmp_path / "blind", goal)
    assert (tmp_path / "blind" / LAST).read_bytes() == (cycle / LAST).read_bytes()


@pytest.mark.parametrize("recipe", ["cycle", "starter", "dataset", "train-clips"])
def test_a_recipe_ignores_an_out_in_the_environment(recipe, tmp_path):
    (tmp_path / "videos").mkdir()
    command = "cd {} && OUT=elsewhere MAKEFLAGS= make -pq -f {} VIDEOS=videos CLIPS=videos"
    rules = attempt(command, tmp_path, ROOT / f"pipelines/{recipe}.mk").stdout.decode()
    assert re.findall(r"^OUT :?= (.*)", rules, re.M) not in ([], ["elsewhere"])
    assert not (tmp_path / "elsewhere").exists()


def test_the_clips_to_learn_from_hold_only_pictures_and_cameras():
    clips = records("DATA= {} mixed 1 5", PARTS / "clips.sh")
    arrays = {name for clip in clips for name, v in clip.items() if isinstance(v, np.ndarray)}
    assert len(clips) == 5 and arrays == {"frames", "times", "camera", "intrinsics"}


def test_the_cycle_learns_from_a_folder_and_holds_videos_out(tmp_path):
    clips, out = tmp_path / "my $(own) 'clips'", tmp_path / "run"
    clips.mkdir()
    for seed in range(3):
        video(clips / f"take {seed}.mkv", noise(3, 24, 32, 3, seed=seed), rate=5)
    make("cycle", out, f"DATA={clips}")
    for name, takes in {"held.psi": {0, 1}, "traced-1.psi": {2}, "probed-1.psi": {2}}.items():
        sources = {m["source"] for m in unpack((out / name).read_bytes()) if "key" in m}
        assert sources == {f"{clips}/take {take}.mkv" for take in takes}
    assert set(modalities(out / LAST)) == {"rgb", "flow", "segments"}
    rows = table((out / "table.txt").read_text())
    assert "Segment IoU, tokens" in rows and "Depth delta 1, tokens" not in rows


@pytest.mark.parametrize(
    ("variable", "cause"),
    [("DATA=/no/such", b"folder of videos"), ("SIZE=huge", b"full, laptop or smoke")],
)
def test_a_mistaken_setting_makes_nothing(tmp_path, variable, cause):
    result = make("cycle", tmp_path / "out", variable, call=attempt)
    assert result.returncode and cause in result.stderr and not (tmp_path / "out").exists()


def test_the_cycle_runs_in_the_world_of_slides(tmp_path):
    make("cycle", tmp_path, "WORLD=slides")
    found = json.loads(run("psi-model --json {}", tmp_path / LAST))
    assert found["configuration"]["grid"] == 8
    assert set(found["quantizers"]) == {"rgb", "flow", "segments"}
    assert not any(
        "truth" in name for clip in records("cat {}", tmp_path / "traced-1.psi") for name in clip
    )
    disc = np.mean(scores(tmp_path / "trivial/poked.json", "point_iou"))
    for radius in (6, 14, 25):
        command = "psi-eval --json segments --last-object --baseline disc --radius {} {} -o {}"
        run(command, radius, tmp_path / "scenes.psi", tmp_path / f"{radius}.json")
        assert disc >= np.mean(scores(tmp_path / f"{radius}.json", "point_iou")) - 1e-4


def test_integrating_traced_flow_teaches_flow_tokens(tmp_path):
    """The fixture is the laptop cycle's control, which has learned colours alone."""
    script = """set -e
    slides() { psi-synth --kind slides --size 64 --count $1 --seed $2; }
    slides 500 1 | psi-cat --drop truth | psi-kltrace -m "$0" --flow --sparse 1 --masks 2 \\
        --reveal 0.45 --sigma 8 --amplitude 0.12 --least-response 1 -o labels.psi
    psi-train --quantizer flow --codes 1 -m "$0" -o codes --steps 100 --batch 4 --rate 0.01 \\
        labels.psi
    psi-model --add flow --from codes/model.safetensors -o start.safetensors "$0"
    psi-tokenize -m start.safetensors --codes-only -o codes.psi labels.psi
    psi-train --init start.safetensors -o flow --steps 200 --batch 8 --rate 0.01 \\
        --layout 'rgb0,rgb1,flow:isolated*8' codes.psi
    slides 50 2027 | psi-flow --patches -m flow/model.safetensors -o held.psi
    psi-eval --json -o tokens.json flow held.psi
    psi-eval --json -o zero.json flow --baseline zero held.psi
    """
    control = ROOT / "tests/fixtures/slides-control.safetensors"
    run("bash -o pipefail -c {} {}", script, control, cwd=tmp_path)
    tokens, zero = (
        np.mean(scores(tmp_path / f"{name}.json", "epe")) for name in ("tokens", "zero")
    )
    assert tokens < 0.8 * zero


def test_scaling_runs_in_the_world_of_slides(tmp_path):
    make("scaling", tmp_path, "WORLD=slides", "PRESETS=micro tiny")
    rows = table((tmp_path / "table.txt").read_text())
    assert [round(int(count) / 1e5) for count in rows["Parameters"]] == [4, 13]


def test_ablations_pair_each_setting_with_the_first_of_its_list(tmp_path):
    make("ablations", tmp_path)
    rows = table((tmp_path / "table.txt").read_text())
    assert len(rows) == 11
    whole, zoomed, change, interval = rows["ad, zooms 0 to 1"]
    assert float(whole) == pytest.approx(np.mean(scores(tmp_path / "zooms-0.json", "ad")), abs=1e-3)
    low, high = map(float, interval.split(" to "))
    assert float(zoomed) < float(whole) and low < float(change) < high


def test_scaling_plots_each_size(tmp_path):
    make("scaling", tmp_path)
    rows = table((tmp_path / "table.txt").read_text())
    assert [round(int(count) / 1e6) for count in rows["Parameters"]] == [1, 6, 16]
    assert len(set(rows["Tokens"])) == 1
    dots = ElementTree.parse(tmp_path / "plot.svg").findall("{*}circle")
    x, y = np.array([(dot.get("cx"), dot.get("cy")) for dot in dots[:3]], float).T
    assert len(dots) == 6
    assert np.corrcoef(x, np.log(list(map(int, rows["Parameters"]))))[0, 1] > 0.9999
    assert np.corrcoef(y, list(map(float, rows["RGB loss"])))[0, 1] < -0.9999


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(st.floats(-100, 100), min_size=2, max_size=9), st.integers(0, 2))
def test_a_cell_is_the_mean_and_standard_error_of_the_known_scores(tmp_path_factory, known, nulls):
    folder = tmp_path_factory.mktemp("table")
    (folder / "a").mkdir()
    lines = [json.dumps({"key": '"ad": 7', "ad": value}) for value in known + [None] * nulls]
    (folder / "a/probe.json").write_text("\n".join(lines))
    rows = b"probe ad A score\nmissing ad Another\n"
    cells = table(run("{} a b", PARTS / "tabulate.sh", stdin=rows, cwd=folder).decode())
    mean, error = map(float, re.findall(r"-?[\d.]+\d", " ".join(cells["A score"])))
    assert list(cells) == ["A score"] and cells["A score"][-1] == "-"
    assert mean == pytest.approx(np.mean(known), abs=1e-3)
    assert error == pytest.approx(np.std(known, ddof=1) / math.sqrt(len(known)), abs=1e-3)
