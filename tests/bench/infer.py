"""Times psi's inference beside the twin's. Arguments choose among read, sample and trace."""

import sys

import infer_twin
import numpy as np
import torch
from measure import BUILD, DEVICE, MODEL, best_time, better_mode, output, print_heading, print_row
from twin import CODE, SLOT, TIME, Twin, X, Y

GRID, CODES, VOCABULARY = 16, 4, 4096
SCENE_SIDE, POINTS = 448, 32

# psi-kltrace's defaults: masks, the share revealed, and the side in patches of what the model reads
# and of the window that it is asked about, in the whole picture and in each of the four zooms.
MASKS, REVEAL = 3, 0.2
VIEWS = [(16, 9)] + [(10, 6)] * 4


def groups(patches, time, batch=1):
    """Random patches of RGB with random codes, [batch, patches, 1 + codes, 6]."""
    order = torch.randperm(GRID * GRID)[:patches, None]
    tokens = torch.zeros(batch, patches, 1 + CODES, 6, dtype=torch.long)
    tokens[..., SLOT] = torch.arange(1 + CODES)
    tokens[..., X], tokens[..., Y], tokens[..., TIME] = order % GRID, order // GRID, time
    tokens[:, :, 1:, CODE] = torch.randint(VOCABULARY, (patches, CODES))
    return tokens.to(DEVICE)


def psi(task, tokens, count=1):
    data = tokens.cpu().numpy().astype(np.int16).tobytes()
    return [
        float(word)
        for word in output([BUILD / "bench/infer", task, DEVICE, str(count)], data).split()
    ]


def read(twin):
    for patches in (64, 512):
        tokens = torch.cat([groups(patches // 2, time) for time in (0, 1)], 1).flatten(1, 2)
        cache = infer_twin.make_cache(twin, 1, tokens.shape[1])
        seconds, entropy = psi("read", tokens)
        logits = infer_twin.read(twin, tokens, cache)
        twin_entropy = float(torch.distributions.Categorical(logits=logits).entropy())
        assert abs(entropy - twin_entropy) < 0.15, "psi and the twin compute different things"
        work = lambda f, tokens=tokens, cache=cache: f(twin, tokens, cache)  # noqa: E731
        print_row(
            f"read {tokens.shape[1]:,} tokens", seconds, *better_mode(infer_twin.read, work, 8)
        )


def sample(twin):
    for batch, patches in ((1, 256), (8, 64)):
        first, second = groups(GRID * GRID, 0, batch).flatten(1, 2), groups(patches, 1, batch)
        length = first.shape[1]
        (seconds,) = psi("sample", torch.cat([first[0], second[0].flatten(0, 1)]), batch)
        cache = infer_twin.make_cache(twin, batch, length + patches * (1 + CODES))
        infer_twin.read(twin, first, cache)

        def work(step, second=second, cache=cache, length=length):
            infer_twin.sample(twin, step, second, cache, length, 0.6)

        name = f"sample {batch} x {patches} patches in sequence after a frame"
        print_row(name, seconds, *better_mode(infer_twin.step, work, 2))


def twin_trace(twin, context, window):
    """The twin's time for one point in one view."""
    pointers = round(window**2 * (1 - REVEAL))
    parts = [groups(context**2, 0, MASKS), groups(round(context**2 * REVEAL), 1, MASKS)]
    asked = groups(pointers, 1, MASKS)[:, :, 0]
    clean = torch.cat([*(part.flatten(1, 2) for part in parts), asked], 1)
    traced = clean.clone()
    traced[:, 1 : 1 + CODES, CODE] = 0
    return better_mode(
        infer_twin.ask, lambda f: infer_twin.trace(twin, f, clean, traced, pointers), 3
    )


def trace(twin):
    scene = output(["psi-synth", "--kind", "tabletop", "--size", str(SCENE_SIDE), "--seed", "1"])
    points = [f"--point={x:.1f},{y:.1f}" for x, y in torch.rand(POINTS, 2) * SCENE_SIDE]
    seconds = best_time(lambda: output(["psi-kltrace", "--device", DEVICE, *points], scene), 2)
    times = {view: twin_trace(twin, *view) for view in set(VIEWS)}
    total = sum(times[view][0] for view in VIEWS) * POINTS
    print_row(
        f"KL trace {POINTS} random points, whole command", seconds, total, times[VIEWS[-1]][1]
    )


@torch.no_grad()
def main():
    torch.manual_seed(0)
    # Lets the compiler pack the weights ahead, as psi does, and call its kernels from C++.
    torch._inductor.config.freezing = True
    torch._inductor.config.cpp_wrapper = DEVICE == "cpu"
    twin = Twin(MODEL).for_inference().to(DEVICE)
    print_heading()
    for task in (read, sample, trace):
        if task.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            task(twin)


if __name__ == "__main__":
    main()
