"""Features as a modality: the encoder, a user's own, isolated pointers and several futures."""

import http.server
import json
import threading

import dinov2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import BUILD, attempt, records, refusal, run, stream

from models import describe, load

FETCH = BUILD / "share/psi/fetch-encoder"
FUTURES = "psi-synth --kind {} --size 64 --frames 1 --futures 5 --count {}"
LABELLED = (
    " | psi-cat --rename truth.depth=depth | psi-tokenize -m photo --from flow=truth.futures.flow"
)


def modality(model, name):
    return next(m for m in describe(model)["configuration"]["modalities"] if m["name"] == name)


@pytest.mark.parametrize(("kernels", "least"), [("portable", 0.999), ("", 0.99)])
def test_the_encoder_matches_numpy_on_the_patches_that_show(kernels, least):
    frames = records("psi-synth --kind room --size 224")[0]["frames"][:1, 70:126]
    command = "PSI_KERNELS={} psi-tokenize -m photo --device cpu"
    (out,) = records(command, kernels, stdin=stream({"key": "a", "frames": frames}))
    codes, config = out["codes.features"][0], modality("photo", "features")
    assert not codes[:6].any() and not codes[10:].any()
    found = np.sinh(codes[6:10] / 32) / config["gain"]
    wanted = dinov2.features(frames[0], config["encoder"]["layers"])
    lengths = np.linalg.norm(found, axis=-1), np.linalg.norm(wanted, axis=-1)
    assert ((found * wanted).sum(-1) / lengths[0] / lengths[1]).min() > least
    assert np.allclose(*lengths, rtol=0.02)


@pytest.mark.parametrize("tool", ["segment", "depth", "jenga", "edit -p 64,90 --remove"])
def test_without_the_encoder_a_tool_names_the_command_that_fetches_it(tool, tmp_path):
    scene = run("psi-synth --kind tabletop")
    line = refusal("PSI_ENCODER={} psi-" + tool, tmp_path, stdin=scene)
    assert line.endswith(f"fetch it with {FETCH.parent.resolve() / FETCH.name}")


def test_the_starter_needs_no_encoder(tmp_path):
    tools = "psi-segment -m starter -p 36,88 | psi-depth --via flow | psi-edit --move 0.1,0,0"
    (out,) = records(
        "export PSI_ENCODER={}; psi-synth --kind tabletop --seed 11 | " + tools, tmp_path
    )
    assert out["futures"].shape == (1, 1, 128, 128, 3)


def test_other_weights_are_refused(tmp_path):
    data = bytearray((dinov2.FOLDER / "model.safetensors").read_bytes())
    data[data.index(dinov2.load()["embeddings.cls_token"].tobytes())] ^= 1
    (tmp_path / "model.safetensors").write_bytes(data)
    assert "fingerprint" in refusal("PSI_ENCODER={} psi-depth", tmp_path, stdin=run("psi-synth"))
    assert b"another file" in attempt("{} {}", FETCH, tmp_path).stderr
    assert (tmp_path / "model.safetensors").read_bytes() == data


@pytest.mark.parametrize("whole", [True, False])
def test_fetching_keeps_only_the_right_file(whole, tmp_path):
    data = (dinov2.FOLDER / "model.safetensors").read_bytes()[: None if whole else 1000]

    class Hub(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path.startswith("/facebook/dinov2-small/") else 404)
            self.end_headers()
            self.wfile.write(data)

    with http.server.HTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.timeout = 60
        thread = threading.Thread(target=hub.handle_request)
        thread.start()
        endpoint = f"http://127.0.0.1:{hub.server_port}"
        command = "unset PSI_ENCODER; no_proxy='*' HF_ENDPOINT={} XDG_CACHE_HOME={} {}"
        result = attempt(command, endpoint, tmp_path, FETCH)
        thread.join()
    kept = [path.name for path in (tmp_path / "psi/dinov2-small").iterdir()]
    assert (result.returncode, kept) == ((0, ["model.safetensors"]) if whole else (1, []))


@settings(max_examples=8)
@given(st.floats(-14, 14), st.floats(-14, 14))
def test_a_code_of_means_is_the_nearest_flow(x, y):
    flow = np.broadcast_to(np.float32([x, y]), (1, 128, 128, 2)).copy()
    record = {"key": "a", "frames": np.zeros((2, 128, 128, 3), np.uint8), "flow": flow}
    command = "psi-tokenize -m photo --codes-only | psi-tokenize -d -m photo"
    (out,) = records(command, stdin=stream(record))
    stated = load(BUILD / "share/psi/photo.safetensors")[1]["flow.vectors"][out["codes.flow"].max()]
    assert np.allclose(out["flow"], stated, atol=1e-4)
    assert abs(np.arcsinh(stated / 5) - np.arcsinh(flow[0, 0, 0] / 5)).max() < 0.1251


@pytest.mark.parametrize("kind", ["tabletop", "collage", "desk", "interior"])
def test_futures_move_whole_objects_and_leave_the_scene_as_it_was(kind):
    plain = records("psi-synth --kind {} --size 64 --count 3", kind)
    for scene, usual in zip(records(FUTURES, kind, 3), plain, strict=True):
        assert (scene["frames"] == usual["frames"][:1]).all() and "truth.flow" not in scene
        masks, futures = scene["truth.segments"] > 0, scene["truth.futures.flow"][:, 0]
        assert len({future.tobytes() for future in futures}) == 5 or not len(masks)
        for future in futures * scene.get("truth.depth", np.ones((64, 64)))[..., None]:
            assert all(np.allclose(future[mask], future[mask][0], atol=1e-3) for mask in masks)
            assert future[masks.any(0)].any() or not len(masks)
            assert kind not in ("tabletop", "collage") or not future[~masks.any(0)].any()


def test_a_load_goes_with_its_support_but_mostly_moves_without_it():
    loads, supports = [], []
    for scene in records(FUTURES, "tabletop", 60):
        moves = scene["truth.futures.flow"][:, 0].any(-1)
        moving = [moves[:, mask > 0].any(1) for mask in scene["truth.segments"]]
        for load_moves, below in zip(moving, scene["truth.supports"], strict=True):
            if below >= 0:
                loads += list(load_moves)
                supports += list(moving[below])
    loads, supports = np.array(loads), np.array(supports)
    assert len(loads) > 100 and loads[supports].all()
    assert 0.1 < supports[loads].mean() < 0.45


def test_a_crop_scales_the_futures():
    (scene,) = records(FUTURES, "tabletop", 1)
    (out,) = records("psi-crop --box 16,16,32,32 --size 64", stdin=stream(scene))
    inside = scene["truth.futures.flow"][:, :, 16:48, 16:48]
    assert np.allclose(out["truth.futures.flow"][:, :, ::2, ::2], 2 * inside)


def test_each_future_is_a_sequence_with_its_own_poke_and_isolated_patches():
    (scene,) = records(FUTURES + LABELLED, "tabletop", 1)
    layout = "psi-seq --train --layout features,flow/0.25:poke:isolated"
    sequences = records(layout, stdin=stream(scene))
    assert len({sequence["key"] for sequence in sequences}) == 5
    still = np.bincount(scene["codes.flow"].ravel()).argmax()
    for codes, sequence in zip(scene["codes.flow"], sequences, strict=True):
        _, _, x, y, code = sequence["sequence"][1:].T
        assert (code == codes[0, y, x, 0]).all() and code[0] != still
        assert sequence["sequence.isolated"] == 63 == (sequence["sequence.weights"] > 0).sum()
        assert (sequence["codes.features"] == scene["codes.features"]).all()
    losses = [
        json.loads(run(first + "psi-train --evaluate -m photo " + last, stdin=stream(scene)))[
            "loss"
        ]
        for first, last in (
            ("", "--layout features,flow:isolated"),
            ("psi-seq --train --layout features,flow:isolated | ", ""),
        )
    ]
    assert losses[0] == pytest.approx(losses[1], rel=1e-3)


@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        ("rgb0:isolated,rgb1", "last term"),
        ("rgb0,features", "come first"),
        ("rgb0,flow:late:isolated", ":late"),
    ],
)
def test_bad_layouts_are_refused(layout, cause):
    assert cause in refusal("psi-seq --train --layout {}", layout, status=2)


def test_the_starter_trains_with_isolated_pointers(tmp_path):
    codes = run("psi-synth | psi-tokenize --flow-from truth.flow")
    scores = [
        json.loads(run("psi-train --evaluate --layout {}", f"rgb0:1,camera,{term}", stdin=codes))
        for term in ("flow:poke:isolated", "flow:poke")
    ]
    assert all(set(score["losses"]) == {"flow"} for score in scores)
    assert scores[0]["loss"] != scores[1]["loss"]


def test_a_model_learns_to_read_a_users_own_features(tmp_path):
    """The features hold which way each half of a blank picture moves."""
    random = np.random.default_rng(0)

    def clip(index):
        ways = random.choice([-1.0, 1.0], (1, 2, 1)).astype("f4")
        flow = np.zeros((1, 128, 128, 2), "f4")
        flow[..., :1] = 4 * ways.repeat(64, 1)
        frames = np.zeros((2, 128, 128, 3), np.uint8)
        features = 100 + 10 * ways.repeat(8, 1).repeat(3, 2)
        return {"key": f"clip{index}", "frames": frames, "flow": flow, "features": features}

    clips = [clip(index) for index in range(13)]
    (tmp_path / "clips.psi").write_bytes(stream(*clips[:12]))
    run(
        "psi-model --assemble --preset tiny --only rgb,flow -o plain starter &&"
        " psi-model --add features --channels 3 --range 90,110 -o shape plain &&"
        " psi-tokenize -m shape -o codes.psi clips.psi &&"
        " psi-train -m shape -o run --steps 60 --batch 8 --rate 0.01 --context 40"
        " --layout features,flow/0.06:isolated codes.psi",
        cwd=tmp_path,
    )
    ask = "export PSI_MODEL=run/model.safetensors;"
    ask += " psi-tokenize | psi-seq -l features,flow:0 | psi-sample"
    for out in records(ask, stdin=stream(*clips[-4:]), cwd=tmp_path):
        assert (
            np.sign(out["response"][0, 0, 0, ..., 0]) == np.sign(out["flow"][0, ::8, ::8, 0])
        ).all()
    assert "features" not in records("psi-crop --size 64", stdin=stream(clips[0]))[0]
    probe = "psi-segment -m run/model.safetensors -p 5,5"
    assert "your own" in refusal(probe, stdin=stream(clips[0]), cwd=tmp_path)
