"""Times psi's inference beside its peers. Arguments choose among the tasks; none runs them all.

read, sample:                the engine alone
trace, segment, objects,
depth, flow:                 a command with its model loaded, from a record in to a record out
100m, 1b:                    those presets, with random weights and the starter's codes
tools, start, threads, jobs: whole commands

A twin's time is scaled to the number of tokens that psi took through the model.
"""

import math
import multiprocessing
import os
import sys
import tempfile
import traceback
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import infer_probes as probes
import infer_psi as psi
import infer_tools
import torch
from infer_probes import GRID, GROUP, Work, groups
from infer_table import floor_of, print_heading, print_row
from infer_twin import Inferrer, Sampler
from measure import DEVICE, FLOAT, MODEL, best_time, output
from safetensors import safe_open
from safetensors.numpy import save_file
from twin import Twin

ON_GPU = DEVICE == "cuda"
TEMPERATURE = 0.6
SAMPLED = ((1, 256), (64, 64), (64, 256)) if ON_GPU else ((1, 256), (8, 64))  # rollouts, patches
SCENE_SIDE = 448
ENTROPY_TOLERANCE = 0.15  # nats


@cache
def load(path=MODEL, dynamic=True):
    return Inferrer(Twin(path).for_inference(FLOAT).to(DEVICE), dynamic=dynamic)


def scene(side, *crop):
    """Two frames, and none of the truth."""
    kind = "layered" if crop else "tabletop"
    stream = output(["psi-synth", "--kind", kind, f"--size={side}", "--seed=7007"])
    stream = output(["psi-cat", "--keep", "frames"], stream)
    return output(["psi-crop", *crop], stream) if crop else stream


def read_row(model, path, patches, label=""):
    tokens = torch.cat([groups(patches // 2, time) for time in (0, 1)], 1).flatten(1, 2)
    work = Work(lambda: model.run(tokens, answers=1), tokens.shape[1])

    def row():
        cost = psi.engine("read", tokens, model=path)
        logits = model.run(tokens, answers=1)[1]
        entropy = float(torch.distributions.Categorical(logits=logits).entropy())
        assert abs(cost.entropy - entropy) < ENTROPY_TOLERANCE, "psi and the twin disagree"
        floor = floor_of(cost, path.stat().st_size)
        print_row(f"{label}read {work.tokens:,} tokens", cost, floor, work.seconds())

    return row


def sample_row(model, path, batch, patches, label=""):
    """The twin takes the better of sharing the prefix, as psi does, and copying it."""
    first, second = groups(GRID * GRID, 0).flatten(1, 2), groups(patches, 1, batch)
    prefix = Inferrer(model.twin, disable=True).run(first)[0]
    ways = (False, True) if batch > 1 else (False,)
    samplers = [Sampler(model, prefix, second, TEMPERATURE, sharing) for sharing in ways]

    def row():
        cost = psi.engine("sample", torch.cat([first[0], second[0].flatten(0, 1)]), batch, path)
        token_bytes = sum(part[0, 0].nbytes for pair in prefix for part in pair)
        cached = first.shape[1] + batch * patches * GROUP // 2
        floor = floor_of(cost, path.stat().st_size + cached * token_bytes)
        twin = min(best_time(sampler, 1, warm=False) for sampler in samplers)
        print_row(f"{label}sample {batch} x {patches} patches after a frame", cost, floor, twin)

    return row


def probe_row(name, command, stream, twins, path=MODEL):
    def row():
        cost = psi.loaded(command, stream, path)
        scale = cost.tokens / sum(work.tokens * work.times for work in twins[0])
        times = [works and scale * sum(work.seconds() for work in works) for works in twins]
        print_row(name, cost, floor_of(cost, path.stat().st_size), *times)

    return row


def read():
    model = load()
    return [read_row(model, MODEL, patches) for patches in (64, 512)]


def sample(batch, patches):
    return [sample_row(load(dynamic=False) if ON_GPU else load(), MODEL, batch, patches)]


def trace():
    model, stream = load(), scene(SCENE_SIDE)
    rows = []
    for count in (8, 256) if ON_GPU else (32,):
        points = [f"--point={x:.1f},{y:.1f}" for x, y in torch.rand(count, 2) * SCENE_SIDE]
        name = f"KL trace {count} random points"
        rows.append(probe_row(name, ["psi-kltrace", *points], stream, probes.trace(model, count)))
    return rows


def rows_by_size(name, command, twins, path=MODEL):
    return [
        probe_row(f"{name}, {side} pixels", command(side), scene(side), twins, path)
        for side in (128, 640)
    ]


def segment(model=None, path=MODEL, label=""):
    def command(side):
        return ["psi-segment", f"--point={side / 2},{side / 2}"]

    twins = probes.segment(model or load())
    return rows_by_size(label + "segment from a point", command, twins, path)


def objects():
    return rows_by_size("every object", lambda _: ["psi-segment"], probes.objects(load()))


def depth():
    return rows_by_size("depth", lambda _: ["psi-depth"], probes.depth(load()))


def flow():
    """With no tolerance every tile is read, up to the default's limit, whatever the scene."""
    model, command = load(), ["psi-flow", "--tolerance", "0"]
    return [
        probe_row(
            f"dense flow, {width} by {height}",
            command,
            scene(width, f"--box=0,0,{width},{height}"),
            probes.flow(model, tiles),
        )
        for width, height, tiles in ((128, 96, 8), (640, 480, 118))
    ]


def random_model(preset, folder):
    """An untrained model starts with some matrices zero, on which hardware runs faster."""
    path = Path(folder) / "model"
    output(["psi-model", "--assemble", "--preset", preset, "-o", path.with_suffix(".new")])
    with safe_open(path.with_suffix(".new"), "np") as file:
        tensors = {name: file.get_tensor(name) for name in file.keys()}
        for name, tensor in tensors.items():
            if name.startswith(("blocks", "head")) and name.endswith("weight"):
                numbers = torch.randn(tensor.shape, device=DEVICE) / math.sqrt(tensor.shape[1])
                tensors[name] = numbers.half().cpu().numpy()
        save_file(tensors, path, file.metadata())
    path.with_suffix(".new").unlink()
    return path


def large(preset):
    folder = tempfile.TemporaryDirectory()
    path, label = random_model(preset, folder.name), f"{preset}: "
    model = load(path)
    exported = path.with_suffix(".int8")  # its size is what each pass of sampling reads
    output(["psi-model", "--export", "-o", exported, path])
    rows = [
        read_row(model, path, 512, label),
        sample_row(
            Inferrer(model.twin, dynamic=False) if ON_GPU else model,
            exported,
            64 if ON_GPU else 2,
            16,
            label,
        ),
    ]
    return rows + (segment(model, path, label)[:1] if ON_GPU else []) + [folder.cleanup]


# A task is a list of parts. A part compiles what it needs, and gives the rows that then time it.
TASKS = {task.__name__: [task] for task in (read, trace, segment, objects, depth, flow)}
TASKS["sample"] = [partial(sample, *size) for size in SAMPLED]
TASKS |= {preset: [partial(large, preset)] for preset in ("100m", "1b")}
TASKS |= {
    task.__name__: [partial(list, [task])]
    for task in (infer_tools.tools, infer_tools.start, infer_tools.threads, infer_tools.jobs)
}
prepared = []


def prepare(part):
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    torch._dynamo.config.recompile_limit = 256
    torch._inductor.config.freezing = not ON_GPU  # packs the weights ahead, as psi does
    torch.fx.experimental._config.use_duck_shape = False  # sizes that are equal by chance
    prepared[:] = part()


def time_prepared():
    while prepared:
        prepared.pop(0)()


def attempt(function, *arguments):
    try:
        function(*arguments)
    except Exception:
        traceback.print_exc()
        return False
    return True


def run_together(parts):
    """Each part has a process. All compile at once, and then are timed one at a time."""
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", str(os.cpu_count() // len(parts) + 1))
    workers = [ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) for _ in parts]
    started = [worker.submit(prepare, part) for worker, part in zip(workers, parts, strict=True)]
    done = [attempt(future.result) for future in started]
    return all(done + [attempt(worker.submit(time_prepared).result) for worker in workers])


def run_in_turn(parts):
    return all([attempt(prepare, part) and attempt(time_prepared) for part in parts])


def main():
    names = sys.argv[1:] or [name for name in TASKS if ON_GPU or name != "1b"]
    if not set(names) <= set(TASKS):
        sys.exit(__doc__)
    print_heading()
    parts = [part for name in names for part in TASKS[name]]
    sys.exit(0 if (run_together if ON_GPU else run_in_turn)(parts) else 1)


if __name__ == "__main__":
    main()
