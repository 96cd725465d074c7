"""The recipe of psi-starter(7), at its smoke size."""

import json
import re

import numpy as np
import pytest
from recipes import make, modalities, scores, table
from support import ROOT, attempt, records, run, stream

MODEL = "new/model.safetensors"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data") / "my $(own) 'streams'"
    folder.mkdir()
    for name, kind in {"depth 1.psi": "room", "depth 2.psi": "outdoors"}.items():
        run("psi-synth --kind {} --size 48 -o {}", kind, folder / name)
    return folder


@pytest.fixture(scope="module")
def out(tmp_path_factory, data):
    out = tmp_path_factory.mktemp("starter") / "it's $(a) run"
    make("starter", out, f"DATA={data}")
    return out


def test_the_model_is_new_throughout_and_has_learned_every_modality(out):
    new, shipped = (json.loads(run("psi-model --json " + m, out / MODEL)) for m in ("{}", ""))
    assert set(modalities(out / MODEL)) == {"rgb", "flow", "camera", "depth", "segments"}
    assert (new["configuration"]["frames"], new["transformer"]["dtype"]) == (4, "I8")
    for name in ("rgb", "flow"):
        assert new["quantizers"][name]["fingerprint"] != shipped["quantizers"][name]["fingerprint"]
    logs = [(out / f"stage-{stage}/log.jsonl").read_text() for stage in (1, 2)]
    steps = [json.loads(line) for line in "".join(logs).splitlines()]
    assert {"rgb3", "flow1", "depth0", "segments"} <= {n for step in steps for n in step["losses"]}
    assert [step["step"] for step in steps] == list(range(1, 9))
    assert steps[-1]["loss"] < steps[0]["loss"] and steps[-1]["rate"] < steps[3]["rate"]


def test_at_full_size_it_would_fit_in_24_mb(out, tmp_path):
    whole, small = tmp_path / "whole", tmp_path / "small"
    run("psi-model --assemble --preset starter -o {} {}", whole, out / MODEL)
    run("psi-model --export -o {} {}", small, whole)
    assert 20e6 < small.stat().st_size < 24e6


def test_the_table_sets_it_beside_the_shipped_model(out):
    text = (out / "table.txt").read_text()
    rows = table(text)
    new, shipped, _ = (cell.split()[0] for cell in rows["Tabletops: flow error"])
    assert float(shipped) < 1 < float(new)
    real = scores(out / "shipped/real-depth.json", "delta1")
    assert len(real) == 2 and "Real: flow error" not in rows
    assert rows["Real: depth delta 1, parallax"][1].startswith(f"{np.mean(real):.3f}")
    assert text.endswith("Momentum is not shown.\n")


def test_the_slides_differ_only_in_how_far_they_go(out):
    slow, fast = (records("cat {}", out / name) for name in ("slow.psi", "fast.psi"))
    assert len(slow) >= 2
    for first, second in zip(slow, fast, strict=True):
        assert np.array_equal(first["frames"][::2], second["frames"])
        assert not np.array_equal(*first["frames"][:2]) and not first["camera"].any()


def test_a_model_that_foresaw_the_slides_would_pass(out, data, tmp_path):
    copy = tmp_path / "run"
    run("cp -a {} {}", out, copy)
    for name in ("slow.psi", "fast.psi"):
        clips = records("cat {}", out / "new" / name)
        right = [{**clip, "futures": clip["frames"][None, 2:3]} for clip in clips]
        (copy / "new" / name).write_bytes(stream(*right))
    assert make("starter", copy, f"DATA={data}").endswith(b"Momentum is shown.\n")


def test_other_data_is_scored_without_training_again(out, data, tmp_path):
    copy = tmp_path / "run"
    run("cp -a {} {} && cp {} {}", out, copy, data / "depth 1.psi", tmp_path)
    assert make("starter", copy, f"DATA={data}").decode() == (out / "table.txt").read_text()
    assert b"psi-train" not in make("starter", copy, f"DATA={tmp_path}")
    assert len(scores(copy / "new/real-depth.json", "delta1")) == 1


def test_a_folder_with_no_streams_is_refused_before_any_training(tmp_path):
    result = make("starter", tmp_path / "out", f"DATA={tmp_path}", call=attempt)
    assert result.returncode and b"holds no flow*.psi" in result.stderr
    assert not (tmp_path / "out/samples.psi").exists()


@pytest.mark.parametrize(
    ("time", "ends"), [(1200, [450, 900]), (560, [420]), (2400, [450, 900, 1350, 1800])]
)
def test_the_time_is_shared_among_stages_of_under_nine_minutes(tmp_path, time, ends):
    command = "MAKEFLAGS= make -n -f {} INSIDE=1 TIME={} {}"
    plan = run(command, ROOT / "pipelines/starter.mk", time, MODEL, cwd=tmp_path).decode()
    limits = re.findall(r"psi-train -o stage-\d --resume --time (.*?) --batch", plan)
    assert [int(run("echo " + limit)) for limit in limits] == ends
