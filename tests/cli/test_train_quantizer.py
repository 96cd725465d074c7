"""psi-train --quantizer, and what takes its results."""

import json

import numpy as np
import pytest
from support import records, refusal, run, stream

from models import FIXTURE, describe, load, save

TRAIN = "psi-train --threads 1 --batch 16 "


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Shards of 16-pixel scenes, and a colour quantizer of the fixture's shape in `rgb`."""
    path = tmp_path_factory.mktemp("quantizer")
    (path / "m").symlink_to(FIXTURE)
    run("psi-synth --size 16 --count 200 -o scenes", cwd=path)
    run("psi-synth --size 16 --count 20 --seed 1 -o held", cwd=path)
    run(TRAIN + "--quantizer rgb -m m --steps 300 -o rgb scenes", cwd=path)
    return path


def field(folder, command, name):
    return np.stack([record[name] for record in records(command, cwd=folder)]).astype(float)


def round_trip_error(folder, model, name, source):
    command = f"psi-tokenize -m {model} --flow-from truth.flow held | psi-tokenize -d -m {model}"
    wanted = field(folder, "cat held", source)
    return np.abs(field(folder, command, name) - wanted).mean()


def prints(path):
    return {name: part["fingerprint"] for name, part in describe(path)["quantizers"].items()}


def test_colour_beats_a_mean_of_each_picture(folder):
    frames = field(folder, "cat held", "frames")
    flat = np.abs(frames - frames.mean((2, 3), keepdims=True)).mean()
    assert round_trip_error(folder, "rgb/model.safetensors", "frames", "frames") < 0.6 * flat


def test_quantizers_chain_into_one_model(folder):
    first = "rgb/model.safetensors"
    run(
        TRAIN + f"--quantizer flow --field truth.flow -m {first} --steps 300 -o flow scenes",
        cwd=folder,
    )
    second = "flow/model.safetensors"
    still = np.abs(field(folder, "cat held", "truth.flow")).mean()
    assert round_trip_error(folder, second, "flow", "truth.flow") < 0.7 * still
    old, colour, both = prints(FIXTURE), prints(folder / first), prints(folder / second)
    assert old["rgb"] != colour["rgb"] == both["rgb"]
    assert old["flow"] == colour["flow"] != both["flow"]
    assert describe(folder / second)["transformer"] is None

    coded = f"psi-tokenize -m {second} --flow-from truth.flow held"
    table = load(folder / second)[1]["flow.vectors"]
    read = table[field(folder, coded, "codes.flow")[..., 0].astype(int)]
    means = field(folder, "cat held", "truth.flow").reshape(-1, 1, 4, 4, 4, 4, 2).mean((3, 5))
    assert np.abs(read - means).mean() < 0.7 * np.abs(means).mean()

    run(f"psi-model --assemble {second} -o whole", cwd=folder)
    assert len(records(f"{coded} | psi-seq | psi-sample -m whole", cwd=folder)) == 20
    run(f"{coded} | psi-train -m {second} --steps 2 -o world", cwd=folder)
    run("psi-model --export world/checkpoint.safetensors -o small", cwd=folder)
    assert prints(folder / "small") == both
    assert describe(folder / "small")["transformer"]["dtype"] == "I8"


def test_a_resumed_run_ends_with_the_unbroken_runs_weights(folder):
    common = TRAIN + "--warmup 2 --decay 0 scenes "
    run(common + "--quantizer rgb -m m --steps 8 -o unbroken", cwd=folder)
    run(common + "--quantizer rgb -m m --steps 4 -o broken", cwd=folder)
    run(common + "--resume --steps 8 -o broken", cwd=folder)
    wanted, found = (load(folder / n / "model.safetensors")[1] for n in ("unbroken", "broken"))
    assert all(np.array_equal(array, found[name]) for name, array in wanted.items())


def test_fine_tuning_starts_from_the_model(folder):
    def loss(model):
        return json.loads(run(f"psi-train --quantizer rgb --evaluate -m {model} held", cwd=folder))

    run(
        TRAIN + "--quantizer rgb --init rgb/model.safetensors --steps 2 -o tuned scenes", cwd=folder
    )
    before, after = loss("rgb/model.safetensors"), loss("tuned/model.safetensors")
    assert before["patches"] == 20 * 2 * 16
    assert after["loss"] == pytest.approx(before["loss"], rel=0.1)
    assert after["loss"] < loss("m")["loss"] / 2


def test_any_grid_is_learnt_from_the_field_of_its_name(folder):
    config, tensors = load(FIXTURE)
    depth = {**config["modalities"][1], "name": "depth", "channels": 1, "curve": "linear"}
    save(folder / "deep", {**config, "modalities": [*config["modalities"], depth]}, tensors)
    planes = np.linspace(1, 3, 64, dtype="f4")[:, None, None] * np.ones((16, 16), "f4")
    planes[:, :6] = np.nan
    (folder / "planes").write_bytes(stream(*({"key": "k", "depth": plane} for plane in planes)))
    run(TRAIN + "--quantizer depth -m deep --steps 150 -o depth planes", cwd=folder)
    lines = [json.loads(line) for line in (folder / "depth/log.jsonl").read_text().splitlines()]
    assert lines[-1]["loss"] < lines[0]["loss"] / 8
    assert set(prints(folder / "depth/model.safetensors")) == {"rgb", "flow", "camera", "depth"}


def test_a_dry_run_sizes_the_papers_quantizer():
    text = run("psi-train --quantizer rgb --preset 7b --dry-run --gpus 1").decode()
    assert 79e6 < int(text.split("parameters: ")[1].split()[0]) < 82e6


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("--quantizer camera", 1, "not a grid"),
        ("--quantizer smell", 1, "no modality 'smell'"),
        ("--quantizer flow", 1, "no field 'flow'"),
        ("--quantizer flow --field frames", 1, "'frames' is u8"),
        ("--quantizer rgb --layout rgb0", 2, "--layout"),
        ("--field frames", 2, "--quantizer"),
    ],
)
def test_refusals(folder, tmp_path, options, status, cause):
    command = TRAIN + options + " -m m --steps 2 -o {} scenes"
    assert cause in refusal(command, tmp_path / "run", status=status, cwd=folder)
    assert not (tmp_path / "run/model.safetensors").exists()
