"""psi-model --import spelkenet, and the tools on what it writes. tests/lib has the arithmetic."""

import io
import json
import lzma
import pickle
import shutil
import zipfile

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recipes import make, table
from support import ROOT, attempt, records, refusal, run, stream

from models import describe, load

FIXTURES = ROOT / "tests/fixtures/spelkenet"
NETWORK, MAPPING = "SpelkeNet1B.pt", "flow_token_to_flow_vector_mapping.pt"
IMPORT = "psi-model --import spelkenet -o {} {}"
CORNERS = [(0, 0), (31, 0), (0, 31), (31, 31)]


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    folder = tmp_path_factory.mktemp("published") / "their files"
    shutil.copytree(FIXTURES, folder)
    (folder / NETWORK).write_bytes(lzma.decompress((FIXTURES / f"{NETWORK}.xz").read_bytes()))
    return folder


@pytest.fixture(scope="module")
def model(published):
    run(IMPORT + " --dtype bf16", published.parent / "model.safetensors", published)
    return published.parent / "model.safetensors"


@pytest.fixture(scope="module")
def golden():
    data = (FIXTURES / "golden.safetensors").read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    types = {"F32": "<f4", "I32": "<i4", "U8": "u1"}
    return {
        name: np.frombuffer(data[start:][slice(*t["data_offsets"])], types[t["dtype"]]).reshape(
            t["shape"]
        )
        for name, t in json.loads(data[8:start]).items()
    }


@pytest.fixture(scope="module")
def picture(golden):
    return stream({"key": "a", "frames": golden["rgb.picture"][None]})


@pytest.fixture(scope="module")
def pair():
    return run("psi-synth --kind tabletop --size 256 | psi-cat --drop camera")


def copy_of(published, folder):
    folder.mkdir()
    for path in published.glob("*.pt"):
        (folder / path.name).symlink_to(path)
    return folder


def replace(path, data):
    path.unlink()
    path.write_bytes(data)


def archive(entries):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as out:
        for name, data in entries.items():
            with out.open(name, "w", force_zip64=True) as entry:
                entry.write(data)
    return file.getvalue()


def with_pickle(path, change):
    with zipfile.ZipFile(path) as old:
        entries = {name: old.read(name) for name in old.namelist()}
    return archive({n: change(d) if n.endswith("data.pkl") else d for n, d in entries.items()})


def mapping_of(entries):
    return archive({"any name/data.pkl": pickle.dumps(entries, 2)})


def test_the_import_states_the_model_and_doubts_random_weights(published, tmp_path):
    result = attempt(IMPORT, tmp_path / "small", published / NETWORK)
    assert result.returncode == 0 and b"zero flow has the code 32226" in result.stderr
    found = describe(tmp_path / "small")
    assert found["transformer"]["dtype"] == "I8"
    sizes = [found["configuration"][key] for key in ("version", "width", "layers", "head_size")]
    assert sizes == [3, 128, 2, 64]


def test_exporting_gives_what_the_int8_import_does(published, model, tmp_path):
    run(
        IMPORT + " && psi-model --export -o {} {}", tmp_path / "a", published, tmp_path / "b", model
    )
    (first, a), (second, b) = load(tmp_path / "a"), load(tmp_path / "b")
    assert first == second and a.keys() == b.keys()
    assert all(a[name].tobytes() == b[name].tobytes() for name in a)


def test_psi_sample_reads_out_what_the_authors_predictor_does(model, golden, picture):
    """In their order of patches, with their three sequential ones given."""
    (record,) = records(
        "psi-poke -p 150,100 --move 13.5,-7.25 | psi-tokenize -m {} | psi-seq", model, stdin=picture
    )
    rows, tokens, positions = [], golden["poke.tokens"], golden["poke.positions"]
    parallel = golden["poke.given"][0] + 15
    for at in np.flatnonzero((positions < 22528) & (positions % 5 == 0) | (positions == 22528)):
        patch, flow = positions[at] % 5120 // 5, positions[at] >= 10240
        if positions[at] == 22528:
            rows.append([1, 0, 0, 0, *record["codes.camera"][0]])
            continue
        codes = [-1] * 4 if at >= parallel else tokens[at + 1 : at + 5] - 67584 * flow
        rows.append([2 * flow, 0, patch % 32, patch // 32, *codes, -1, -1, -1])
    poked = next(row for row in rows if row[:4] == [2, 0, 18, 12])
    assert poked[4:8] == list(record["codes.pokes"][0, 0])
    kept = {
        name: value for name, value in record.items() if "pokes" not in name and "fork" not in name
    }
    prompt = stream(kept | {"sequence": np.array(rows, "i4")})
    (answer,) = records("PSI_KERNELS=portable psi-sample -m {} -t 0", model, stdin=prompt)

    asked = answer["given.flow0"][0, 0, 0] == 0
    assert asked.sum() == 1016
    assert np.abs(answer["entropy.flow0"][0, 0, 0] - golden["poke.entropy"])[asked].max() < 5e-3
    theirs = 2 * golden["poke.expected_flow"].reshape(32, 4, 32, 4, 2).mean((1, 3))
    assert np.abs(answer["response"][0, 0, 0] - theirs)[asked].mean() < 0.2  # theirs is in bf16
    assert np.abs(theirs).mean() > 2
    codes = golden["poke.flow_codes"].reshape(32, 2, 32, 2).swapaxes(1, 2).reshape(32, 32, 4)
    assert (answer["sampled.flow0"][0, 0, 0] == codes)[asked].mean() > 0.99


def test_pokes_take_their_length_and_still_corners_from_the_file(model, picture):
    command = "psi-poke -p 100,100 --directions 1 | psi-tokenize -m {} | psi-seq"
    command += " | psi-sample -m {} | psi-cluster"
    (record,) = records(command, model, model, stdin=picture)
    assert record["pokes"][0, 0].tolist() == [100, 100, 17.5, 0]
    given_patches = {(x, y) for y, x in np.argwhere(record["given.flow0"][0, 0, 0])}
    assert given_patches == {*CORNERS, (12, 12)}
    assert record["segments"].shape == (1, 256, 256) and record["segments"].any()
    (record,) = records("psi-poke -p 100,100 --length 6 | psi-tokenize -m {}", model, stdin=picture)
    assert record["pokes"][0, 0].tolist() == [100, 100, 6, 0]


def test_psi_segment_asks_as_the_file_says(model, picture):
    command = "PSI_TALLY=1 psi-segment -m {} -p 100,100 --zooms 0 --directions 2 --fixed 0"
    result = attempt(command, model, stdin=picture)
    assert f" {5128 + 2 * (5 * 5 + 1019)} tokens".encode() in result.stderr
    usual, stated, other = (
        records(command + more, model, stdin=picture)[0]["segments"]
        for more in ("", " --length 17.5", " --length 6")
    )
    assert (usual == stated).all() and (usual != other).any()


def test_a_tracer_stands_in_its_frame(model, pair):
    """So one too faint to change a code changes nothing. Given again late, it would."""
    command = "psi-kltrace -m {} -p 100,100 --zooms 0 --masks 2 "
    faint, strong = (
        records(command + tracer, model, stdin=pair)[0]["tracks.response"][0, 1]
        for tracer in ("--sigma 0.5 --amplitude 0.01", "")
    )
    assert faint < 1e-7 < strong


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("psi-flow -m {}", "never ask it for flow0 after rgb1"),
        ("psi-depth -m {}", "only a still camera"),
        ("psi-poke --camera 0.1,0,0 | psi-tokenize -m {}", "only a still camera"),
        ("psi-edit -m {} --segments-from truth.segments --remove", "never ask it for rgb0"),
        ("psi-train -m {} --dry-run", "cannot train"),
        ("psi-model --add depth {}", "cannot train or build on"),
        ("psi-model --assemble {}", "cannot train or build on"),
    ],
)
def test_what_it_cannot_do_is_refused_with_the_reason(model, pair, command, cause):
    assert cause in refusal(command, model, stdin=pair)


def damage_a_storage(data):
    return data[: len(data) // 2] + bytes(4) + data[len(data) // 2 + 4 :]


FAULTS = {
    "cut": (NETWORK, lambda path: path.read_bytes()[:1000000], "cut short"),
    "a page": (NETWORK, lambda path: b"<html>Not found</html>", "no file of torch.save"),
    "another archive": (MAPPING, lambda path: archive({"a.txt": b""}), "no file of torch.save"),
    "damaged": ("rgb_quantizer.pt", lambda path: damage_a_storage(path.read_bytes()), "is damaged"),
    "swapped": (
        "rgb_quantizer.pt",
        lambda path: (FIXTURES / "flow_quantizer.pt").read_bytes(),
        "'encoder.0.weight': its axis 1 has the size 2, not 3",
    ),
    "a quantizer": (
        NETWORK,
        lambda path: (FIXTURES / "rgb_quantizer.pt").read_bytes(),
        "no tensor 'transformer.ln_f.weight'",
    ),
    "the mapping": (
        "flow_quantizer.pt",
        lambda path: (FIXTURES / MAPPING).read_bytes(),
        "holds no network",
    ),
    "a network": (
        MAPPING,
        lambda path: (FIXTURES / "rgb_quantizer.pt").read_bytes(),
        "keys are codes",
    ),
    "a lost tensor": (
        NETWORK,
        lambda path: with_pickle(path, lambda p: p.replace(b"1.mlp.c_fc", b"1.mlp.c_xx")),
        "no tensor 'transformer.h.1.mlp.c_fc.weight'",
    ),
    "a wrong entry": (
        MAPPING,
        lambda path: mapping_of({5: np.ones((4, 2))}),
        "code 5: it is not 4 by 4 by 2",
    ),
    "a new protocol": (
        MAPPING,
        lambda path: archive({"a/data.pkl": pickle.dumps({}, 4)}),
        "protocol 2",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_wrong_file_is_refused_by_name(published, tmp_path, fault):
    name, change, cause = FAULTS[fault]
    folder = copy_of(published, tmp_path / "files")
    replace(folder / name, change(published / name))
    line = refusal(IMPORT, tmp_path / "model", folder)
    assert f"{folder / name}: " in line and cause in line
    assert not (tmp_path / "model").exists()


def test_a_missing_or_ambiguous_file_is_named(published, tmp_path):
    folder = copy_of(published, tmp_path / "files")
    (folder / "SpelkeNet7B.pt").touch()
    assert "has both" in refusal(IMPORT, tmp_path / "model", folder)
    (folder / MAPPING).unlink()
    assert MAPPING in refusal(IMPORT, tmp_path / "model", folder / NETWORK)


class Deed:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_nothing_in_a_pickle_is_run(published, tmp_path):
    folder = copy_of(published, tmp_path / "files")
    replace(folder / MAPPING, mapping_of({1: Deed(tmp_path / "done")}))
    assert "neither a tensor nor an array" in refusal(IMPORT, tmp_path / "model", folder)
    assert not (tmp_path / "done").exists()


@settings(max_examples=5)
@given(
    st.dictionaries(
        st.integers(0, 32767),
        st.tuples(
            st.sampled_from([int, np.int64, np.uint16]),
            st.sampled_from(["f2", "f4", "f8"]),
            st.sampled_from("CF"),
        ),
        min_size=3,
    )
)
def test_the_mapping_may_hold_any_keys_and_floats(published, tmp_path_factory, forms):
    folder = copy_of(published, tmp_path_factory.mktemp("mapping") / "files")
    flows = {
        key(code): np.random.default_rng(code).normal(0, 9, (4, 4, 2)).astype(dtype, order=order)
        for code, (key, dtype, order) in forms.items()
    }
    replace(folder / MAPPING, mapping_of(flows))
    run(IMPORT, folder / "model", folder)
    vectors = load(folder / "model")[1]["flow.vectors"]
    (folder / "model").unlink()
    assert np.flatnonzero(np.isfinite(vectors[:, 0])).tolist() == sorted(forms)
    for code, flow in flows.items():
        assert vectors[code] == pytest.approx(flow.astype(float).mean((0, 1)), abs=1e-4)


def test_the_recipe_scores_the_benchmark(published, golden, tmp_path):
    folder = copy_of(published, tmp_path / "downloads")
    with h5py.File(folder / "final_dataset.h5", "w") as file:
        file["a/rgb"], file["a/segment"] = golden["rgb.picture"], golden["zoom.inner"][None]
        file["a/centroid"] = np.argwhere(golden["zoom.inner"]).mean(0)[None, ::-1]
    make("spelkebench", tmp_path / "out", f"DATA={folder}")
    (record,) = records("cat {}", tmp_path / "out/masks/0.psi")
    found, true = record["segments"][0] > 0, golden["zoom.inner"] > 0
    (iou,) = table((tmp_path / "out/table.txt").read_text())["mIoU"]
    assert found.any() and float(iou) == pytest.approx(
        (found & true).sum() / (found | true).sum(), abs=1e-3
    )
