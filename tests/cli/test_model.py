"""psi-model, and the model file's format."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import kernel_tables, records, refusal, run, stream

from models import FIXTURE, STARTER, describe, load, round_trip, save

FRAMES = (np.arange(2 * 16 * 16 * 3) ** 2 % 251).astype("u1").reshape(2, 16, 16, 3)
CLIP = stream(
    {
        "key": "clip",
        "frames": FRAMES,
        "flow": np.linspace(-4, 4, 16 * 16 * 2, dtype="f4").reshape(1, 16, 16, 2),
        "camera": np.float32([[0.1, 0.1, 0, 0.02, 0.02, 0]]),
    }
)


def fingerprints(path):
    return {name: part["fingerprint"] for name, part in describe(path)["quantizers"].items()}


def predict(path, kernels="plain"):
    (record,) = records(
        "export PSI_MODEL={} PSI_KERNELS={}; psi-tokenize"
        " | psi-seq --layout rgb0,camera,flow,rgb1:0 | psi-sample --temperature 0",
        path,
        kernels,
        stdin=CLIP,
    )
    return record


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("model") / "model.safetensors"


def test_the_starter_keeps_its_fingerprints():
    assert fingerprints(STARTER) == {
        "rgb": "47a8a2bc4ee2ad7c",
        "flow": "f92924a7f6db9819",
        "camera": "d7cc85f421df5466",
    }
    shown = describe(STARTER)
    tensors = load(STARTER)[1]
    colour = sum(array.size for name, array in tensors.items() if name.startswith("rgb."))
    assert shown["quantizers"]["rgb"]["parameters"] == colour
    assert shown["transformer"] == {"parameters": 15902464, "dtype": "I8"}
    text = run("psi-model").decode()
    assert shown["configuration"]["origin"] in text
    assert all(fingerprint in text for fingerprint in fingerprints(STARTER).values())


def test_a_version_1_model_gives_its_recorded_results():
    assert fingerprints(FIXTURE) == {
        "rgb": "383ffb99a253dc45",
        "flow": "d53102b422734402",
        "camera": "8ad394f95754c20a",
    }
    assert describe(FIXTURE)["transformer"]["parameters"] == 73152
    record = predict(FIXTURE)
    assert record["codes.rgb"][0, 0].tolist() == [[70, 86], [70, 77], [37, 57], [54, 54]]
    assert record["codes.flow"][0, :, 0, 0].tolist() == [22, 42, 89, 85]
    assert record["codes.camera"].tolist() == [[80, 48, 64, 48, 80, 64]]
    assert record["sampled.rgb1"].ravel()[:8].tolist() == [115, 104, 115, 104, 126, 104, 78, 115]
    assert record["entropy.rgb1"].ravel()[:4] == pytest.approx(
        [2.3383, 2.7197, 3.3706, 3.1149], abs=1e-3
    )


def test_deep_quantizers_follow_the_manual():
    (record,) = records("psi-tokenize -m {0} | psi-tokenize -m {0} --decode", FIXTURE, stdin=CLIP)
    for t in range(2):
        codes, picture = round_trip(FIXTURE, FRAMES[t] / 255)
        assert np.array_equal(record["codes.rgb"][t], codes)
        assert np.abs(record["frames"][t] - 255 * picture.clip(0, 1)).max() < 0.51


def widened(tensors):
    """The same model in float32 throughout."""
    wide = {name: array.astype("f4") for name, array in tensors.items()}
    for name in [name for name in wide if name.endswith(".scale")]:
        wide[name.replace(".scale", ".weight")] *= wide.pop(name)[:, None]
    return wide


def test_exporting_rounds_each_row_and_drops_training_state(tmp_path):
    config, tensors = load(FIXTURE)
    wide = widened(tensors)
    wide["blocks.0.up.weight"][3] = 0
    wide["head.weight"] += np.random.default_rng(0).normal(0, 1e-3, (128, 64)).astype("f4")
    source = save(tmp_path / "in", config, {**wide, "train.mean.head.weight": wide["head.weight"]})
    run("psi-model --export {} -o {}", source, tmp_path / "out")
    small = load(tmp_path / "out")[1]
    assert {n: a.dtype for n, a in small.items()} == {n: a.dtype for n, a in tensors.items()}
    for name, array in widened(small).items():
        if name == "head.weight":
            assert np.array_equal(array, wide[name].astype("f2"))
        elif small[name].dtype == "i1":
            step = np.abs(wide[name]).max(1, keepdims=True) / 127
            assert np.all(np.abs(array - wide[name]) <= 0.501 * step)
        else:
            assert np.array_equal(array, wide[name])
    assert fingerprints(tmp_path / "out") == fingerprints(FIXTURE)
    entropies = [predict(path)["entropy.rgb1"] for path in (source, tmp_path / "out")]
    assert np.abs(entropies[0] - entropies[1]).mean() < 0.05
    run("psi-model --export out -o again", cwd=tmp_path)
    assert all(np.array_equal(a, small[name]) for name, a in load(tmp_path / "again")[1].items())


@pytest.mark.parametrize("kernels", kernel_tables())
@pytest.mark.parametrize("dtype", ["f4", "f2"])
def test_a_table_of_integers_runs_a_model_as_it_runs_its_export(tmp_path, kernels, dtype):
    config, tensors = load(FIXTURE)
    wide, random = widened(tensors), np.random.default_rng(0)
    for name in (name for name in wide if tensors[name].dtype == "i1"):
        wide[name] = (wide[name] * random.normal(1, 0.05, wide[name].shape)).astype(dtype)
    source = save(tmp_path / "in", config, wide)
    run("psi-model --export {} -o {}", source, tmp_path / "out")
    whole, small = (predict(path, kernels)["entropy.rgb1"] for path in (source, tmp_path / "out"))
    assert np.array_equal(whole, small) == ("int" in kernels)


@given(st.lists(st.floats(-65504, 65504, width=32), min_size=1, max_size=64))
def test_the_head_is_rounded_as_numpy_rounds(scratch, values):
    config, tensors = load(FIXTURE)
    head = np.resize(np.float32(values), (128, 64)) / 2 ** np.arange(64, dtype="f4")
    small = scratch.with_name("small")
    run(
        "psi-model --export {} -o {}",
        save(scratch, config, {**tensors, "head.weight": head}),
        small,
    )
    assert load(small)[1]["head.weight"].tobytes() == head.astype("f2").tobytes()


@pytest.mark.parametrize("name", ["head.weight", "blocks.1.out.weight"])
def test_weights_that_are_not_finite_are_not_exported(tmp_path, name):
    config, tensors = load(FIXTURE)
    wide = widened(tensors)
    wide[name][5, 5] = np.nan
    source = save(tmp_path / "in", config, wide)
    assert name in refusal("psi-model --export {} -o {}", source, tmp_path / "out")
    assert list(tmp_path.iterdir()) == [source]


def test_assembling_takes_each_modality_from_the_first_file_with_it(tmp_path):
    config, tensors = load(FIXTURE)
    colour = {name: -array for name, array in tensors.items() if name.startswith("rgb.")}
    first = save(tmp_path / "rgb", {**config, "modalities": config["modalities"][:1]}, colour)
    assert describe(first)["transformer"] is None
    command = "psi-model --assemble --preset tiny {} {}"
    out = tmp_path / "out"
    out.write_bytes(run(command, first, FIXTURE))
    assert fingerprints(out) == {**fingerprints(FIXTURE), **fingerprints(first)}
    assert fingerprints(out) != fingerprints(FIXTURE)
    shape = describe(out)["configuration"]
    assert [shape[key] for key in ("grid", "levels", "width", "layers")] == [4, [8, 4, 4], 128, 4]
    assert predict(out)["entropy.rgb1"] == pytest.approx(np.log(128), abs=1e-4)
    assert run(command, first, FIXTURE) == out.read_bytes()
    name = "blocks.0.qkv.weight"
    before = load(out)[1][name]
    out.write_bytes(run(command + " --seed 1", first, FIXTURE))
    assert not np.array_equal(load(out)[1][name], before)
    assert "differ" in refusal(command, first, STARTER)


@given(st.integers(0, FIXTURE.stat().st_size - 1) | st.integers(0, 64))
def test_a_file_cut_anywhere_is_refused(scratch, length):
    scratch.write_bytes(FIXTURE.read_bytes()[:length])
    for command in "psi-model {}", "psi-tokenize --model {}":
        line = refusal(command, scratch, stdin=CLIP)
        assert str(scratch) in line and ("cut short" in line or length <= 8)


@pytest.mark.parametrize(
    ("where", "change", "cause"),
    [
        (None, {"version": 5}, "version 5"),
        (None, {"origin": 7}, "'origin'"),
        (None, {"grid": 0}, "'grid'"),
        (None, {"grid": 5}, "embed.x"),
        (None, {"patch": 8}, "rgb.enc.skip"),
        (None, {"levels": [8, 4, 3]}, "'levels'"),
        (None, {"width": 128}, "embed.x"),
        (None, {"layers": 3}, "blocks.2"),
        (None, {"head_size": "64"}, "'head_size'"),
        (None, {"rotation": {"x": [1] * 33, "y": [], "time": []}}, "'rotation'"),
        (None, {"modalities": []}, "'modalities'"),
        (0, {"decoder_blocks": 3}, "rgb.dec.blocks.2"),
        (0, {"encoder_blocks": -1}, "'encoder_blocks'"),
        (0, {"hidden": 10}, "multiple of 4"),
        (1, {"curve": "log"}, "'curve'"),
        (1, {"name": "rgb"}, "two modalities"),
        (2, {"kind": "tree"}, "unknown kind"),
        (2, {"kind": "list"}, "a list has 2 codes"),
        (2, {"range": [1]}, "'range'"),
    ],
)
def test_a_wrong_configuration_is_refused(scratch, where, change, cause):
    config, tensors = load(FIXTURE)
    (config if where is None else config["modalities"][where]).update(change)
    assert cause in refusal("psi-model {}", save(scratch, config, tensors))


@given(st.sampled_from(sorted(load(FIXTURE)[1].keys() - {"rgb.pre.skip.weight"})))
def test_a_missing_tensor_is_named(scratch, name):
    config, tensors = load(FIXTURE)
    del tensors[name]
    assert f"no tensor '{name}'" in refusal("psi-model {}", save(scratch, config, tensors))


@pytest.mark.parametrize("options", ["--json --export", "--preset tiny", "a b"])
def test_bad_usage_is_refused(options):
    refusal(f"psi-model {options}", status=2)


def test_a_model_of_another_size_keeps_the_quantizers_and_refuses_the_others_codes(tmp_path):
    small = tmp_path / "small"
    run("psi-model --assemble --preset micro --size 64 -o {}", small)
    assert fingerprints(small) == fingerprints(STARTER)
    (record,) = records("psi-synth | psi-tokenize -m {}", small)
    assert record["codes.rgb"].shape == (2, 8, 8, 4)
    for tool in (
        "psi-seq | psi-sample",
        "psi-train --evaluate",
        "psi-seq --train | psi-train --evaluate",
    ):
        assert "a picture of 64 pixels" in refusal(tool, stdin=stream(record))
    assert "multiple of the patch" in refusal("psi-model --assemble --size 60")


def test_a_version_3_model_gives_its_recorded_results():
    command = "psi-synth --size 16 | psi-poke -p 8,8 --directions 1 | psi-tokenize -m {0}"
    command += " | psi-seq | PSI_KERNELS=plain psi-sample -m {0}"
    (record,) = records(command, FIXTURE.with_name("model-v3.safetensors"))
    assert record["codes.rgb"][0, 0].ravel().tolist() == [57] * 11 + [49]
    assert record["entropy.flow0"].sum() == pytest.approx(10.06124, abs=1e-3)
