"""Timing, and the table that the benchmarks print."""

import os
import subprocess
import time
from pathlib import Path

import torch

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
MODEL = BUILD / "share/psi/starter.safetensors"
DEVICE = os.environ.get("DEVICE", "cpu")
# Without AVX-512, bf16 products are slower than those of float32.
FLOAT = torch.float32 if os.environ.get("AVX2") else torch.bfloat16
# PyTorch's threads spin for 0.2 s after their work, and would take a core from psi.
SPIN_SECONDS = 0.3
ENVIRONMENT = {**os.environ, "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}", "PSI_MODEL": MODEL}


def token_bytes(tokens):
    """As the C struct Token, whose last member, `sampled`, the twin lacks."""
    return torch.nn.functional.pad(tokens, (0, 1)).to("cpu", torch.int16).numpy().tobytes()


def best_time(work, repeats, warm=True):
    """The best of some runs, after one to `warm` up."""
    times = []
    for _ in range(repeats + warm):
        began = time.perf_counter()
        work()
        if DEVICE == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - began)
    return min(times[warm:])


def better_mode(function, work, repeats, **compile_options):
    """Times `work(function)` eager and compiled, and returns the better time and its name."""
    torch.compiler.reset()
    compiled = torch.compile(function, **compile_options)
    eager_time = best_time(lambda: work(function), repeats)
    compiled_time = best_time(lambda: work(compiled), repeats)
    return min((eager_time, "eager"), (compiled_time, "compiled"))


def output(command, stdin=b""):
    time.sleep(SPIN_SECONDS)
    return subprocess.run(
        command, input=stdin, stdout=subprocess.PIPE, env=ENVIRONMENT, check=True
    ).stdout
