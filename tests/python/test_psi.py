"""`import psi`, and through it the public calls."""

import ctypes
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from typing import is_typeddict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from support import BEGIN, BUILD, pack, records, run, stream, unpack

import psi
from psi import _library, _structs, params

SCENE = "psi-synth --kind tabletop --seed 11"
POINT = "--point 36,88"


@pytest.fixture(scope="module")
def model():
    with psi.Model(device="cpu", threads=2) as opened:
        yield opened


@pytest.fixture(scope="module")
def frames():
    return records(SCENE)[0]["frames"]


@pytest.fixture
def codes(model, frames):
    yield model.tokenize(psi.Record(frames=frames))["codes.rgb"].reshape(2, 256, 4)
    model.prune()


def tool(pipeline):
    return records(f"{SCENE} | {pipeline}")[0]


def scene(tmp_path):
    run(f"{SCENE} -o {{}}", tmp_path / "scene.psi")
    return next(psi.read(tmp_path / "scene.psi"))


def test_every_struct_is_laid_out_as_the_header_has_it(tmp_path):
    structs = {name: kind for name, kind in vars(params).items() if is_typeddict(kind)}
    structs = {name: _structs.struct_of(kind) for name, kind in structs.items()}
    for name, kind in vars(_library).items():
        if isinstance(kind, type) and issubclass(kind, ctypes.Structure):
            structs[name] = kind
    assert len(structs) > 15
    lines = ["#include <psi.h>"]
    for name, struct in structs.items():
        c_name = "psi" + "".join(f"_{c.lower()}" if c.isupper() else c for c in name)
        lines.append(f'_Static_assert(sizeof({c_name}) == {ctypes.sizeof(struct)}, "");')
        for member, _ in struct._fields_:
            place = getattr(struct, member)
            lines.append(f'_Static_assert(offsetof({c_name}, {member}) == {place.offset}, "");')
            lines.append(f'_Static_assert(sizeof(({c_name} *)0)->{member} == {place.size}, "");')
    (tmp_path / "layout.c").write_text("\n".join(lines))
    run("cc -fsyntax-only -I {} {}", BUILD / "include", tmp_path / "layout.c")


def test_tracks_are_the_tools(model, frames):
    for method, command in (("kl_tracing", "psi-kltrace"), ("flow_tokens", "psi-flow")):
        tracks, visible = model.track(frames, [[36, 88]], seed=3, method=method, zooms=1)
        theirs = tool(f"{command} --device cpu {POINT} --seed 3 --zooms 1")
        assert np.array_equal(tracks, theirs["tracks"]) and np.array_equal(
            visible, theirs["visible"]
        )


def test_flow_is_the_tools_and_reports_its_progress(frames):
    reached = []
    flow = psi.Model(device="cpu", progress=reached.append).flow(frames, detail=0)
    assert np.array_equal(flow, tool("psi-flow --device cpu --detail 0")["flow"])
    assert reached == [1]


def test_segments_and_depth_are_the_tools(model, frames):
    masks = model.segment(frames[0], [[36, 88]], zooms=1, pokes={"directions": 2})
    theirs = tool(f"psi-segment --device cpu {POINT} --zooms 1 --directions 2")
    assert masks.any() and np.array_equal(masks, theirs["segments"])
    theirs = tool("psi-segment --device cpu --zooms 0 --probes 3 | psi-depth --device cpu")
    assert np.array_equal(model.segment(frames[0], zooms=0, probes=3), theirs["segments"])
    assert np.array_equal(model.depth(frames[0]), theirs["depth"])


def test_an_edit_and_jenga_are_the_tools(model, tmp_path):
    truth = {"segments_from": "truth.segments", "inpainting": {"sampling": {"sequential": 0}}}
    options = "--device cpu --segments-from truth.segments --sequential 0"
    edited = model.edit(scene(tmp_path), move=(0.1, 0, 0), objects=[-1], **truth)
    theirs = tool(f"psi-edit {options} --move 0.1,0,0 --object -1")
    assert np.array_equal(edited["futures"], theirs["futures"])
    graph = model.jenga(scene(tmp_path), steps=0, places=1, **truth)
    theirs = tool(f"psi-jenga {options} --steps 0 --pokes 1")
    assert np.array_equal(graph["jenga.follows"], theirs["jenga.follows"])


def test_masks_motion_and_a_plan_are_the_tools(model, frames, tmp_path):
    theirs = tool(f"psi-segment --device cpu --follow {POINT},1")
    assert np.array_equal(model.follow(frames, points=[[36, 88, 1]]), theirs["masks"])
    theirs = tool("psi-segment --device cpu --motion")
    assert np.array_equal(model.motion(frames[0]), theirs["motion"])
    plan = model.plan(scene(tmp_path), point=(36, 88), target=(42, 88), candidates=4)
    theirs = tool(f"psi-plan --device cpu {POINT} --target 42,88 --candidates 4")
    assert np.array_equal(plan["plan.arrows"], theirs["plan.arrows"])


def test_a_prompt_is_the_tools(model, tmp_path):
    record = scene(tmp_path)
    record["pokes"] = np.float32([[[36, 88, 8, 0]]])
    model.sample(psi.lay_out(model.tokenize(record), seed=2), sampling={"temperature": 0})
    psi.cluster(model.detokenize(record))
    theirs = tool(
        f"psi-poke {POINT} --move 8,0 | psi-tokenize | psi-seq --seed 2 |"
        " psi-sample --device cpu -t 0 | psi-tokenize -d | psi-cluster"
    )
    for name in ("response", "futures.flow", "segments"):
        assert np.array_equal(record[name], theirs[name])


def test_codes_and_their_picture_are_the_tools(model, frames, codes):
    assert np.array_equal(model.encode("rgb", frames[0] / np.float32(255)), codes[0])
    decoded = tool("psi-tokenize --codes-only | psi-tokenize --decode")["frames"][0]
    assert np.abs(255 * model.decode("rgb", codes[0]).clip(0, 1) - decoded).max() <= 0.51
    pose = [0.1, 0, -0.05, 0, 0.02, 0]
    assert np.allclose(model.decode("camera", model.encode("camera", pose)), pose, atol=1e-3)


def log_softmax(logits):
    shifted = logits.astype(float) - logits.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


def test_a_divergence_is_that_of_the_logits(model, codes):
    asked = [0, 100, 255]
    base, other = (model.branch(psi.ROOT, "rgb", 0, frame[::-1]) for frame in codes)
    p, q = (log_softmax(model.logits(node, "rgb", 1, asked)) for node in (base, other))
    nats = model.divergence(base, [other, base], "rgb", 1, asked)
    assert nats[0].max() > 0.01
    assert np.allclose(nats, [(np.exp(p) * (p - q)).sum(-1), np.zeros(3)], rtol=0.02, atol=2e-3)


def test_a_prefix_in_two_nodes_is_the_same_prefix(codes, monkeypatch):
    monkeypatch.setenv("PSI_KERNELS", "portable")  # in float32, so that no rounding hides a fault
    model = psi.Model(device="cpu")
    whole = model.branch(psi.ROOT, "rgb", 0, codes[0])
    first = model.branch(psi.ROOT, "rgb", 0, codes[0, :100], range(100))
    second = model.branch(first, "rgb", 0, codes[0, 100:], range(100, 256))
    assert model.divergence(whole, [second], "rgb", 1).max() < 1e-4


def test_the_likeliest_draw_follows_the_logits_code_by_code(model, codes):
    node = model.branch(psi.ROOT, "rgb", 0, codes[0])
    asked = [17, 130]
    drawn = model.draw(node, "rgb", 1, asked, temperature=0, sequential=0)
    for slot in range(4):
        logits = model.logits(node, "rgb", 1, asked, drawn[:, :slot] if slot else None)
        assert np.allclose(logits[[0, 1], drawn[:, slot]], logits.max(-1), atol=0.05)
    draws = [model.draw(node, "rgb", 1, asked, seed, temperature=2) for seed in (1, 1, 2)]
    assert np.array_equal(draws[0], draws[1]) and not np.array_equal(draws[0], draws[2])


def test_a_node_outlives_probes_and_failures_but_not_pruning(model, frames, codes):
    node = model.branch(psi.ROOT, "rgb", 0, codes[0])
    later = model.branch(node, "rgb", 1, codes[1, :3], [0, 1, 2])
    before = model.logits(later, "rgb", 1, [9])
    model.segment(frames[0], [[36, 88]], zooms=0)
    record = psi.Record(frames=frames[:1], pokes=np.float32([[[36, 88, 8, 0]]]))
    model.sample(psi.lay_out(model.tokenize(record)))
    with pytest.raises(psi.Error, match="vocabulary|range"):
        model.branch(later, "rgb", 1, [[65535] * 4], [9])
    assert np.array_equal(model.logits(later, "rgb", 1, [9]), before)
    model.prune(node)
    model.branch(model.branch(psi.ROOT, "rgb", 0, codes[1]), "rgb", 1, codes[1])
    with pytest.raises(psi.Error, match="pruned"):
        model.logits(later, "rgb", 1, [9])


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda m, f: m.track(f, [[500, 5]]), "outside"),
        (lambda m, f: m.track(f[0], [[5, 5]]), "two frames"),
        (lambda m, f: m.track(f, [[5, 5]], zooms=-1), "zooms: -1 is not between"),
        (lambda m, f: m.track(f, [[5, 5]], zoom=1), "'zoom' is not one of"),
        (lambda m, f: m.flow(f / 255), "f64"),
        (lambda m, f: m.flow(f, method="dis"), "not one of"),
        (lambda m, f: m.segment(f, pokes={"directions": 0}), "directions"),
        (lambda m, f: m.depth(f, baseline=float("nan")), "baseline"),
        (lambda m, f: m.edit(psi.Record(frames=f), move=(1, 2)), "2 numbers"),
        (lambda m, f: m.encode("rgb", f), "shape"),
        (lambda m, f: m.logits(psi.ROOT, "smell", 0), "smell"),
        (lambda m, f: m.logits(psi.ROOT, "rgb", 0, [256]), "outside"),
        (lambda m, f: m.logits(psi.ROOT, "rgb", 0, [-1]), "outside"),
        (lambda m, f: m.logits(psi.ROOT, "rgb", 0, [2**32]), "whole numbers"),
        (lambda m, f: m.logits(psi.ROOT, "rgb", 0, []), "0 patches"),
        (lambda m, f: m.logits(psi.ROOT, "rgb", 65536, [0]), "time"),
        (lambda m, f: m.branch(psi.ROOT, "rgb", 0, [[1, 2]], [0]), "has 4 codes"),
        (lambda m, f: m.branch(psi.ROOT, "rgb", 0, [[1] * 4], [0, 1]), "shape"),
        (lambda m, f: psi.Model("/no/such/model"), "No such file"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_printed(model, frames, mistake, words, capfd):
    with pytest.raises((psi.Error, TypeError, ValueError), match=words):
        mistake(model, frames)
    assert capfd.readouterr() == ("", "")


def test_a_closed_model_says_so(frames):
    with psi.Model() as closed:
        pass
    with pytest.raises(psi.Error, match="closed"):
        closed.depth(frames)


def test_threads_and_forked_children_get_the_same_answer(model, frames):
    def answer(_=None):
        return model.depth(frames, directions=1).tobytes()

    expected = answer()
    with ThreadPoolExecutor(3) as threads:
        assert set(threads.map(answer, range(3))) == {expected}
    if not (child := os.fork()):
        signal.alarm(60)
        os._exit(answer() != expected)
    assert os.waitpid(child, 0)[1] == 0


VALUES = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-(2**63), 2**64 - 1),
    st.floats(allow_nan=False),
    st.text(st.characters(blacklist_categories=["Cs"], blacklist_characters="\0")),
    st.binary(),
    arrays.arrays(
        st.sampled_from(psi.record.DTYPES), arrays.array_shapes(min_dims=0, min_side=0, max_side=3)
    ).map(np.transpose),
)


@given(st.dictionaries(st.from_regex(r"x[a-z.]{0,5}", fullmatch=True), VALUES, max_size=5))
def test_fields_come_back_from_a_stream_as_they_went_in(tmp_path_factory, fields):
    path = tmp_path_factory.mktemp("stream") / "a.psi"
    psi.write([psi.Record(fields, key="k")], path)
    (back,) = psi.read(path)
    assert list(back) == ["key", *fields]
    np.testing.assert_equal(dict(back), {"key": "k", **fields})
    np.testing.assert_equal(unpack(path.read_bytes())[1], dict(back))


def test_records_outlive_their_reader_and_keep_lists_and_maps(tmp_path):
    contents = [{"key": str(i), "a": np.full(999, i), "m": {"l": [1, "x"]}} for i in range(3)]
    (tmp_path / "a.psi").write_bytes(stream(*contents))
    np.testing.assert_equal([dict(r) for r in list(psi.read(tmp_path / "a.psi"))], contents)


def test_a_cut_or_incomplete_stream_raises_and_leaves_no_output(tmp_path):
    lacking = {"psi": "end", "records": 0, "skipped": 1, "causes": ["b.mp4: damaged"]}
    for data, words in ((pack(BEGIN, {"key": "a"}), "end"), (pack(BEGIN, lacking), "b.mp4")):
        (tmp_path / "a.psi").write_bytes(data)
        with pytest.raises(psi.Error, match=words):
            psi.write(psi.read(tmp_path / "a.psi"), tmp_path / "b.psi")
        assert os.listdir(tmp_path) == ["a.psi"]


def test_setting_a_field_drops_the_codes_that_were_made_without_it(model, frames):
    record = model.tokenize(psi.Record(frames=frames))
    record["label"] = "cup"
    assert "codes.rgb" in record
    record["camera"] = np.zeros((1, 6), np.float32)
    assert "codes.rgb" not in record
