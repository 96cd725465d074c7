"""Fills a folder with each fuzzer's commands, a seed for each, and the files that they name."""

import io
import os
import pickle
import re
import shutil
import struct
import sys
import zipfile
from pathlib import Path

import numpy as np
import zstandard
from cli.exr import exr
from support import ROOT, run

FIXTURES = ROOT / "tests/fixtures"
SCENE = "psi-synth --kind tabletop --size 16"
MODEL = "--model model --device cpu"
POKED = f"{SCENE} | psi-poke -p 8,8 --directions 2"
PROMPT = f"{POKED} | psi-tokenize {MODEL} | psi-seq"
ANSWER = f"{PROMPT} | psi-sample {MODEL}"
FUTURE = f"{PROMPT} -l rgb0,flow,rgb1 | psi-sample {MODEL}"
CODES = f"{SCENE} | psi-tokenize {MODEL} --flow-from truth.flow --codes-only"
TRACKS = f"{SCENE} | psi-kltrace {MODEL} --points-from truth.points --zooms 0"
FLOW = f"{SCENE} | psi-flow {MODEL}"
SEGMENTS = f"{SCENE} | psi-segment {MODEL} --points-from truth.points --zooms 0"
DEPTH = f"{SCENE} | psi-depth {MODEL}"
GROWN = "--model grown --device cpu"
LABELS = f"{GROWN} --from depth=truth.depth --from segments=truth.segments"
LISTS = f"{SCENE} | psi-tokenize {LABELS}"
READING = f"{LISTS} | psi-seq -l rgb0,segments:0,depth:0 --points-from truth.points"
# fuzz_model.c numbers them in this order, and then "tuned", which records what it was taught.
FILES = {
    "model": "model-v1",
    "checkpoint": "checkpoint-v1",
    "grown": "model-v2",
    "tables": "model-v3",
    "matches": "model-v4",
}

# What makes the seed, and the command that reads it.
STREAMS = [
    ("cat stream", "psi-dump"),
    ("cat stream", "psi-dump --json"),
    (SCENE, "psi-dump --npy frames"),
    (r"printf 'P6\n2 2\n255\n%012d' 1 2 3 | psi-decode --budget 0", "psi-dump --npy frames"),
    (FLOW, "psi-crop --box 2,2,8,8 --size 12 --keep"),
    (TRACKS, "psi-crop --zoom 2 --shake 1 --noise 0.1 --follow truth.flow --variants 2"),
    (f"{SEGMENTS} | psi-crop --box 2,2,8,8 --keep", "psi-crop --undo"),
    (SCENE, "psi-poke --points-from truth.points"),
    (f"{POKED} --push 4,4,1,1 --copy 4,4,4,0 --erase 0,0,4,4", f"psi-tokenize {MODEL}"),
    (SCENE, f"psi-tokenize {MODEL} --flow-from truth.flow"),
    (CODES, f"psi-tokenize {MODEL} --decode"),
    (FUTURE, f"psi-tokenize {MODEL} --decode"),
    (f"{POKED} | psi-tokenize {MODEL}", "psi-seq"),
    (CODES, "psi-seq --train"),
    (f"{CODES} | psi-seq --train", f"psi-train {MODEL} --evaluate --batch 1"),
    (PROMPT, f"psi-sample {MODEL}"),
    (f"{CODES} | psi-seq", f"psi-sample {MODEL} --reveal 1 --sequential 1"),
    (ANSWER, "psi-cluster"),
    (PROMPT, f"psi-sample {MODEL} --likeliest 2 --divergence"),
    (f"{CODES} | psi-seq -l rgb0,rgb1", f"psi-sample {MODEL} --score"),
    (f"{CODES} | psi-seq --variants codes", f"psi-sample {MODEL} --probabilities"),
    (f"{CODES} | psi-seq -l rgb0,camera,rgb1:0", f"psi-sample {MODEL} --frames 2"),
    (SCENE, f"psi-plan {MODEL} --goal-frame 1 --steps 2 --candidates 2 --rounds 2"),
    (SCENE, f"psi-plan {MODEL} --point 4,4 --target 9,9 --candidates 2 --rounds 1"),
    (SCENE, f"psi-segment {MODEL} --box 2,2,8,8 --directions 1"),
    (TRACKS, "psi-dump --csv"),
    (SEGMENTS, "psi-dump --coco"),
    (SCENE, f"psi-kltrace {MODEL} --points-from truth.points --zooms 0"),
    (SCENE, f"psi-flow {MODEL}"),
    (FLOW, "psi-eval flow"),
    (TRACKS, "psi-eval tracks"),
    (SEGMENTS, "psi-eval segments"),
    (DEPTH, "psi-eval depth"),
    (ANSWER, "psi-eval motion"),
    (f"{FUTURE} | psi-tokenize {MODEL} --decode", "psi-eval frames"),
    (f"{FUTURE} | psi-tokenize {MODEL} --decode", "psi-render --format png"),
    (TRACKS, "psi-render --format png"),
    (SCENE, "psi-render --format png --show truth.flow,truth.depth,truth.segments"),
    (FLOW, "psi-render --format flo"),
    (SCENE, f"psi-tokenize {LABELS}"),
    (LISTS, f"psi-tokenize {GROWN} --decode"),
    (LISTS, "psi-seq -l rgb0,segments,depth:0"),
    (LISTS, "psi-seq --train --repeat 4"),
    (READING, f"psi-sample {GROWN}"),
    (f"{READING} | psi-sample {GROWN}", f"psi-tokenize {GROWN} --decode"),
    (SCENE, "psi-cat --min-motion 0.1 --shuffle --split train --held-out 0 --drop truth"),
    (f"{SCENE} --count 2", "psi-cat --rename frames=x --keep x --shard 0/1"),
]

# The seed, and a command that reads it.
MODELS = [
    ("model", "psi-model FILE"),
    ("model", "psi-model --export FILE"),
    ("model", "psi-tokenize --model FILE --device cpu --flow-from truth.flow scene"),
    ("model", "psi-tokenize --model FILE --device cpu --decode codes"),
    ("model", "psi-sample --model FILE --device cpu --sequential 1 --top-p 0.9 prompt"),
    ("model", "psi-train --model FILE --device cpu --evaluate --batch 1 codes"),
    ("grown", "psi-model --add camera FILE"),
    ("grown", "psi-tokenize --model FILE --device cpu --from segments=truth.segments scene"),
    ("checkpoint", "psi-model --add arm --vector 1 --range 0,1 FILE"),
    ("checkpoint", "psi-model --json FILE"),
    ("checkpoint", "psi-model --export FILE"),
    ("checkpoint", "psi-train --branch FILE --device cpu --steps 41 --dry-run"),
    (
        "checkpoint",
        "psi-train --branch FILE --device cpu --steps 41 --batch 1 --force -o run shard",
    ),
    ("grown", "psi-model --json FILE"),
    ("grown", "psi-sample --model FILE --device cpu asked"),
    ("checkpoint", "psi-model --add arm --vector 2 --range -1,1 FILE"),
    ("tables", "psi-model FILE"),
    ("tables", "psi-segment --model FILE --device cpu --point 8,8 --zooms 0 scene"),
    ("tables", "psi-kltrace --model FILE --device cpu --point 8,8 --zooms 0 scene"),
    ("tables", "psi-tokenize --model FILE --device cpu --decode cells"),
    ("matches", "psi-flow --model FILE --device cpu --detail 0 scene"),
    ("matches", "psi-tokenize --model FILE --device cpu --flow-from truth.flow scene"),
    ("tuned", "psi-model --export FILE"),
    ("tuned", "psi-sample --model FILE --device cpu prompt"),
]


def npy(shape, dtype, order="C"):
    file = io.BytesIO()
    np.save(file, np.ones(shape, dtype, order))
    return file.getvalue()


def npz(**arrays):
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)
    return file.getvalue()


def attach(name):
    return f"psi-attach --field {name}=FILE tiny"


def samples(pixel_format, options):
    source = "-f lavfi -i testsrc=size=4x4:rate=5:duration=0.4 -bitexact"
    return run(f"ffmpeg -v error {source} -pix_fmt {pixel_format} {options} -")


TIFF = "-frames:v 1 -c:v tiff -f image2pipe"
TEXTS = [
    (samples("gray16le", TIFF), "psi-attach --field depth=FILE.tif tiny"),
    (samples("pal8", TIFF), "psi-attach --field segments=FILE.tif tiny"),
    (samples("gray16le", "-c:v ffv1 -f matroska"), "psi-attach --field depth=FILE.mkv tiny"),
    (b"Size  10 1e3\nLoss, held out  4.5 (0.1) 3\n", "psi-eval plot FILE"),
    (b'\xef\xbb\xbftitle\r\n"x";"y (px)";frame\r\n1,5;2,25;0\r\n\r\n3;1;1\r\n', attach("points")),
    ("x\ty\n1\t2\n".encode("utf-16"), attach("points")),
    (b"x y dx dy\n1 2 \xe2\x88\x921 0.5\n", attach("pokes")),
    (b"track,frame,x,y,visible\na,0,1,2,true\na,1,NA,,0\nb,1,2,2,1\n", attach("tracks")),
    (b"track|frame|x|y|occluded\n7|0|1|2|0\n7|1|2|2|1\n", attach("visible")),
    (b"# timestamp tx ty tz qx qy qz qw\n0.0 0 0 0 0 0 0 1\n0.2 1 0 0 0 1 0 0\n", attach("camera")),
    (b"1 0 0 0 0 1 0 0 0 0 1 0\n" * 2, attach("camera")),
    (b"500 0 2\n0 500 2\n0 0 1\n", attach("intrinsics")),
    (b"frame,grip,turn\n0,1,0.5\n1,0,1e-3\n", attach("actions")),
    (b"1,234;5,5\n", attach("other")),
    (b"PIEH" + struct.pack("<ii32f", 4, 4, *range(32)), attach("flow")),
    (b"PF\n4 4\n-1.0\n" + struct.pack("<48f", *range(48)), attach("flow")),
    (b"Pf\n4 4\n1.0\n" + struct.pack(">16f", *range(16)), attach("depth")),
    (npy((4, 4), "<f2", "F"), attach("motion")),
    (npy((4, 4), ">u2"), attach("depth")),
    (npy((4, 4), "i4"), attach("segments")),
    (npy((2, 4, 4), "?"), attach("segments")),
    (npy((1, 4, 4, 2), "f8", "F"), attach("flow")),
    (npy((3, 2, 2), "f4"), attach("tracks")),
    (npy((1, 6), "f4"), attach("camera")),
    (npy((2, 3), ">i8"), attach("other")),
    (npz(depth=np.ones((2, 4, 4, 1)), other=[1]), attach("depth")),
    (exr({"Z": np.ones((4, 4), "f4"), "A": np.ones((4, 4), "f2")}), attach("depth")),
    (exr(dict.fromkeys("RG", np.ones((4, 4), "f2")), tile=3), attach("flow")),
    (npy((2, 4, 4), "f4"), attach("flow")),
    (
        b"#t [ns],p_x [mm],p_y,p_z,q_w,q_x,q_y,q_z\n0,0,0,0,1,0,0,0\n3e8,1,0,0,1,0,0,0\n",
        attach("camera"),
    ),
    (b"# list\n2 1 0 0 0 1 0 0 1 2.png\n1 2 -1\n1 1 0 0 0 0 0 0 1 1.png\n\n", attach("camera")),
    (b"video\n" + b"0 1 1 1 1 0 0 1 0 0 0 0 1 0 0 0 0 1 0\n" * 2, attach("camera")),
    (b"1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n" * 2, attach("camera")),
    (b"time,tx,ty,tz,rx,ry,rz\n0,1,0,0,0,0,0\n0.15,1,0,0,0,0,0\n", attach("camera")),
    (b",time_ms,task,a\n0,0,pick,1\n1,150,pick,2\n", f"{attach('actions')} --combine mean"),
    (b"2024-03-01T13:01:02.5Z,1\n2024-03-01T13:01:02.6Z,2\n", f"{attach('log')} --clock first"),
    (b"id,time,x,y\n0,0,1,1\n0,0.3,2,2\n", attach("tracks")),
    (b",0,1\n0,1.5,2\n", attach("points")),
    (b"{dir}/{stem}{{x}}-{frame+1:04}", "psi-attach --field x=TEXT empty"),
    (b"rgb0,camera,flow,rgb1:0.1", "psi-seq --layout TEXT codes"),
    (b"rgb0,flow,rgb1", "psi-seq --train --layout TEXT codes"),
    (b"1.5,2", "psi-poke --point TEXT tiny"),
    (b"0.1,0,0,0,0.02,0", "psi-poke --camera TEXT tiny"),
    (b"1,0/0,-1.5", "psi-poke --action TEXT tiny"),
    (b"2e0", "psi-crop --zoom TEXT tiny"),
    (b"18446744073709551615", "psi-crop --zoom 2 --seed TEXT tiny"),
    (b"8x6", "psi-crop --size TEXT tiny"),
    (b"frames,truth.flow", "psi-render --format png --show TEXT scene"),
    (b"score>=0.5", "psi-cat --where TEXT empty"),
    (b"2/8", "psi-cat --shard TEXT tiny"),
    (b"\xef\xbb\xbftabletop-0-0\r\n\r\nb\n", "psi-cat --keys-from FILE tiny"),
    (b"0 0 0 0 0 0 0 1\n0.4 1 0 0 0 1 0 0\n", f"{attach('camera')} --clock first"),
]


def plain(stream):
    return zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True).read()


def header(data):
    number = [Path(name).read_bytes() for name in [*FILES, "tuned"]].index(data)
    text = data[8 : 8 + int.from_bytes(data[:8], "little")]
    return bytes([number]) + text + b"\0" + struct.pack("<If", 0, 1)


def write_inputs():
    for name, fixture in FILES.items():
        shutil.copy(FIXTURES / f"{fixture}.safetensors", name)
    shutil.copy(FIXTURES / "stream-v1.psi", "stream")
    run(f"{SCENE} -o scene && {CODES} -o codes && {PROMPT} -l rgb0,flow,rgb1 -o prompt")
    run(f"{SCENE} | psi-crop --size 4 -o tiny && psi-synth --count 0 -o empty")
    run(f"{SCENE} | psi-tokenize --model checkpoint -o shard")
    run("psi-train --init model --device cpu --steps 1 -o tuning codes")
    shutil.copy("tuning/model.safetensors", "tuned")
    run(f"{READING} -o asked")
    run("psi-tokenize --model tables --codes-only -o cells scene")
    run(f"{FLOW} | psi-eval flow --json -o scores")


def check(command, seed):
    """A command that refuses its own seed would leave the search nothing to start from."""
    extension = re.search(r"FILE(\.\w+)", command)
    Path("seed" + (extension[1] if extension else "")).write_bytes(seed)
    run(command.replace("FILE", "seed").replace("TEXT", "{}"), seed.decode("latin-1"))


def write_seeds(fuzzer, cases, shorten=bytes):
    Path(fuzzer).mkdir()
    with open(f"{fuzzer}.commands", "w") as commands:
        for choice, (seed, command) in enumerate(cases):
            check(command, seed)
            print(command, file=commands)
            Path(fuzzer, str(choice)).write_bytes(bytes([choice]) + shorten(seed))


def write_torch_seeds():
    shutil.copy(FIXTURES / "spelkenet/flow_quantizer.pt", "network.pt")
    with zipfile.ZipFile("network.pt") as network:
        tensors = network.read(next(n for n in network.namelist() if n.endswith("data.pkl")))
    arrays = pickle.dumps(
        {np.int64(1): np.ones((4, 4, 2), "f4"), 2**40: np.ones((2, 3), "f8", "F")}, 2
    )
    whole = io.BytesIO()
    with zipfile.ZipFile(whole, "w") as small:
        small.writestr("a/data.pkl", arrays)
    Path("fuzz_torch").mkdir()
    for name, seed in {
        "tensors": b"\1" + tensors,
        "arrays": b"\1" + arrays,
        "whole": b"\0" + whole.getvalue(),
    }.items():
        Path("fuzz_torch", name).write_bytes(seed)


def main(folder):
    os.makedirs(folder)
    os.chdir(folder)
    write_inputs()
    streams = [(run(maker), f"{command} FILE") for maker, command in STREAMS]
    write_seeds("fuzz_stream", streams, plain)
    models = [(Path(name).read_bytes(), command) for name, command in MODELS]
    write_seeds("fuzz_model", models, header)
    scores = Path("scores").read_bytes(), "psi-eval compare scores FILE"
    write_seeds("fuzz_text", [*TEXTS, scores])
    write_torch_seeds()
    # These two take the fuzzers' other way in, as they are stored.
    Path("fuzz_stream/stored").write_bytes(b"\0" + Path("stream").read_bytes())
    Path("fuzz_model/stored").write_bytes(b"\0" + Path("model").read_bytes()[:64])


if __name__ == "__main__":
    main(sys.argv[1])
