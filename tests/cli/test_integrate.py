"""Adding modalities to trained models: psi-model --add, and training on from there."""

import json

import numpy as np
import pytest
import training
from support import records, refusal, run, stream

import models

TRAIN = "psi-train --threads 1 "
ADD_ACTIONS = "psi-model --add actions --vector 2 --range -4,4 "
MOVES = [(4, 0), (-4, 0), (0, 4), (0, -4)]


def pushed_squares(folder, count, seed):
    """Clips in which a square goes one of four ways, and a table for each that says which."""
    random, clips = np.random.default_rng(seed), []
    for i in range(count):
        (x, y), (dx, dy) = 4 * random.integers(1, 3, 2), MOVES[random.integers(4)]
        frames = np.zeros((2, 16, 16, 3), "u1")
        frames[0, y : y + 4, x : x + 4] = frames[1, y + dy : y + dy + 4, x + dx : x + dx + 4] = 255
        (folder / f"{seed}-{i}.csv").write_text(f"dx,dy\n{dx},{dy}\n")
        clips.append({"key": f"{seed}-{i}", "frames": frames})
    return run("psi-attach --field 'actions={{key}}.csv'", stdin=stream(*clips), cwd=folder)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The run `base` on colour alone, and its stable checkpoint with actions added as `added`."""
    folder = tmp_path_factory.mktemp("integrate")
    training.write_model(folder / "m", levels=(4, 4, 4), modalities=1)
    (folder / "clips").write_bytes(pushed_squares(folder, 128, 1))
    (folder / "others").write_bytes(pushed_squares(folder, 32, 2))
    run(
        "psi-cat --drop actions clips | psi-tokenize -m m -o plain &&"
        f" {TRAIN} -m m -o base --steps 100 --batch 8 --rate 0.01 plain &&"
        f" {ADD_ACTIONS} -o added base/stable.safetensors &&"
        " psi-tokenize -m added -o shard clips && psi-tokenize -m added -o held others &&"
        f" {TRAIN} --branch added -o moved --steps 400 shard",
        cwd=folder,
    )
    return folder


def frame_loss(folder, model, layout):
    command = f"{TRAIN} --evaluate -m {model}/model.safetensors -l {layout} held"
    return json.loads(run(command, cwd=folder))["losses"]["rgb1"]


def test_a_vector_that_states_the_motion_lowers_the_loss_of_frame_1(folder):
    run(f"{TRAIN} --branch base/stable.safetensors -o control --steps 400 plain", cwd=folder)
    told = frame_loss(folder, "moved", "rgb0,actions,rgb1")
    untold = frame_loss(folder, "moved", "rgb0,rgb1")
    control = frame_loss(folder, "control", "rgb0,rgb1")
    assert told < min(untold, control) / 2
    assert untold < control * 1.25


def test_a_vector_is_a_target_too(folder):
    found = records(
        f"{TRAIN} --init moved/model.safetensors -o inverse --steps 150 --batch 8 --rate 0.005"
        " -l rgb0:1,rgb1:1,actions:0 shard &&"
        " export PSI_MODEL=inverse/model.safetensors; psi-cat --drop actions others |"
        " psi-tokenize | psi-seq -l rgb0,rgb1,actions:0 | psi-sample -t 0 | psi-tokenize -d",
        cwd=folder,
    )
    truth = [record["actions"][0] for record in records("cat others", cwd=folder)]
    assert found[0]["futures.actions"].shape == (1, 1, 2)
    errors = [abs(r["futures.actions"][0, 0] - t).max() for r, t in zip(found, truth, strict=True)]
    assert np.mean(np.less(errors, 0.2)) > 0.9


def test_adding_keeps_every_tensor_and_the_state_and_adds_only_embeddings(folder):
    _, before = models.load(folder / "base/stable.safetensors")
    config, after = models.load(folder / "added")
    assert all(np.array_equal(before[name], after[name]) for name in before)
    rows = {"embed.actions.slot", "embed.actions.digit"}
    moments = {f"train.{kind}.{name}" for kind in ("mean", "variance") for name in rows}
    assert set(after) - set(before) == rows | moments
    assert not any(after[name].any() for name in moments)
    assert config["modalities"][-1]["untrained"] is True


def test_training_on_without_the_new_data_is_the_old_run_and_trains_nothing_new(folder):
    """Unclipped, since new rows shift the order in which the gradient's norm is summed."""
    run(f"{TRAIN} --branch base/stable.safetensors --clip 0 -o old plain", cwd=folder)
    run(f"{TRAIN} --branch added --clip 0 -o same plain", cwd=folder)
    old, new = training.tensors(folder / "old"), training.tensors(folder / "same")
    assert all(np.array_equal(old[name], new[name]) for name in old)
    assert b"not yet trained" in run("psi-model same/model.safetensors", cwd=folder)
    assert b"not yet trained" not in run("psi-model moved/model.safetensors", cwd=folder)


def test_released_weights_train_on_with_the_rate_warmed_again(folder):
    run(
        "psi-model --export -o small base/model.safetensors &&"
        f" {ADD_ACTIONS} -o grown small && {TRAIN} --init grown -o tuned --steps 30 shard",
        cwd=folder,
    )
    rates = training.column(folder / "tuned", "rate")
    assert rates[0] < rates[1] < rates[2] == max(rates)
    assert b"not yet trained" not in run("psi-model tuned/model.safetensors", cwd=folder)


@pytest.mark.parametrize(
    "prompt",
    [
        "psi-tokenize | psi-seq | psi-sample -n 2",
        "psi-poke -p 8,8 | psi-tokenize | psi-seq | psi-sample",
        "psi-segment -p 8,8",
    ],
)
def test_old_prompts_give_the_old_answers_bit_for_bit(tmp_path, prompt):
    run(ADD_ACTIONS + "{} | cat >grown", models.FIXTURE, cwd=tmp_path)
    command = "export PSI_MODEL={}; psi-synth --size 16 | " + prompt
    (old,), (new,) = (records(command, path) for path in (models.FIXTURE, tmp_path / "grown"))
    np.testing.assert_equal({name: new[name] for name in old}, old)


@pytest.mark.parametrize("layout", ["rgb0,actions,rgb1:0", "rgb0,rgb1,actions:0"])
def test_a_prompt_with_an_untrained_modality_is_refused(folder, layout):
    line = refusal(f"psi-seq -l {layout} -o prompt held && psi-sample -m added prompt", cwd=folder)
    assert "'actions' was added to the model, but it has not been trained on it" in line


def test_a_model_of_colour_and_camera_gains_flow_from_sparse_labels(tmp_path):
    scenes = records("psi-synth --size 16 --count 24")
    random, labelled = np.random.default_rng(0), []
    for scene in scenes:
        flow = np.full((1, 16, 16, 2), np.nan, "f4")
        flow[0, 2::4, 2:8:4] = random.uniform(-3, 3, (4, 2, 2))
        labelled.append({"key": scene["key"], "frames": scene["frames"], "flow": flow})
    (tmp_path / "labels").write_bytes(stream(*labelled))
    training.write_model(tmp_path / "m")
    run(
        "psi-model --assemble --only rgb,camera -o shape m &&"
        f" psi-tokenize -m shape labels | {TRAIN} -m shape -o base --steps 5 &&"
        f" {TRAIN} --quantizer flow -m base/model.safetensors -o q --steps 200 --batch 8 labels &&"
        " psi-model --add flow --from q/model.safetensors -o added base/stable.safetensors &&"
        f" psi-tokenize -m added -o codes labels && {TRAIN} --branch added -o on --steps 9 codes",
        cwd=tmp_path,
    )
    assert list(models.describe(tmp_path / "shape")["quantizers"]) == ["rgb", "camera"]
    assert "flow" in training.log(tmp_path / "on")[-1]["losses"]
    vectors = training.tensors(tmp_path / "on", "model")["flow.vectors"]
    errors = []
    for record in records("cat codes", cwd=tmp_path):
        assert (record["known.flow"][0] == [1, 1, 0, 0]).all()
        read = vectors[record["codes.flow"][0, :, :2, 0]]
        errors.append(abs(read - record["flow"][0, 2::4, 2:8:4]).mean())
    assert np.mean(errors) < 0.3
    poked = "psi-poke -p 8,8 labels | psi-tokenize | psi-seq | psi-sample"
    assert "response" in records("export PSI_MODEL=on/model.safetensors; " + poked, cwd=tmp_path)[0]


def tokenized(model, **fields):
    clip = {"key": "k", "frames": np.zeros((3, 16, 16, 3), "u1"), **fields}
    return {"pipeline": f"psi-tokenize -m {model}", "stdin": stream(clip)}


def test_vectors_have_ranges_of_their_own_and_unknown_rows(tmp_path):
    add = "psi-model --add arm --vector 2 --range 100,110 --range 0,1 -o m2 m"
    training.write_model(tmp_path / "m", levels=(4, 4, 4))
    run(add, cwd=tmp_path)
    rows = np.array([[100, 1], [np.nan, 0], [107.5, 0.5]])
    (record,) = records(**tokenized("m2", arm=rows), cwd=tmp_path)
    assert record["codes.arm"][[0, 2]].tolist() == [[0, 63], [48, 32]]
    assert record["known.arm"].ravel().tolist() == [1, 0, 1]
    for rows, cause in [
        (np.array([[99.0, 0]] * 2), "value 1 of 'arm' is 99, past the model's range of 100 to 110"),
        (np.full((9, 2), 100.0), "a row for each frame"),
        (np.full((3, 3), 100.0), "not [3,2]"),
        ("text", "not an array"),
    ]:
        assert cause in refusal(**tokenized("m2", arm=rows), cwd=tmp_path)


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("--add flow", 1, "already has"),
        ("--add depth", 1, "needs --from with its quantizer"),
        ("--add depth --vector 1 --range 0,1", 1, "give your own another name"),
        ("--add arm", 1, "needs --vector and --range"),
        ("--add arm --vector 3", 1, "once for each"),
        ("--add arm --vector 3 --range 0,1 --range 0,2", 1, "once for each"),
        ("--add arm --vector 1 --range 1,1", 1, "does not rise"),
        ("--add arm2 --vector 1 --range 0,1", 1, "a to z"),
        ("--add head --vector 1 --range 0,1", 1, "another use"),
        ("--add segments", 1, "vocabulary of 4096"),
        ("--add a --add b --vector 1 --range 0,1", 2, "one --add"),
        ("--add a --export", 2, "only one of"),
        ("--from m", 2, "needs --add"),
        ("--assemble --only rgb,smell", 1, "'smell'"),
    ],
)
def test_bad_additions_are_refused_and_leave_no_file(tmp_path, options, status, cause):
    training.write_model(tmp_path / "m")
    assert cause in refusal(f"psi-model {options} -o out m", status=status, cwd=tmp_path)
    assert not (tmp_path / "out").exists()


def test_a_quantizer_for_other_pictures_is_refused(tmp_path):
    training.write_model(tmp_path / "m", modalities=1)
    line = refusal("psi-model --add flow --from {} -o out m", models.STARTER, cwd=tmp_path)
    assert "patch or levels differ" in line
