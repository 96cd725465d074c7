"""How long psi-train takes to the validation loss that the twin reaches in a given time.

Both start from the same new weights and learn from the same sequences, in batches of one size, with
a rate that rises, holds and falls over their time. The twin has AdamW at the best of three rates,
and its compilation is not counted. psi-train has its defaults.
"""

import json
import os
import tempfile
import time
from pathlib import Path

import torch
from measure import DEVICE, output
from train_twin import Trainee, adamw_for, make_lessons, read_lessons

ON_GPU = DEVICE == "cuda"
SECONDS = float(os.environ.get("RACE", 180))
BATCH, HELD, LESSONS_A_SECOND = (24, 192, 700) if ON_GPU else (2, 16, 8)
PRESET = ["--preset", "starter" if ON_GPU else "tiny"]  # so that a CPU takes more than a few steps
RATES, WARM_UP, DECAY, CLIP = (1e-3, 2e-3, 4e-3), 0.1, 0.4, 1
SHARES = (1 / 8, 1 / 6, 1 / 4, 1 / 3, 1 / 2, 1)  # of the twin's time, for psi to try


def batch_at(lessons, first):
    chosen = torch.arange(first, first + BATCH) % len(lessons[0])
    tokens, weights = (part[chosen].flatten(1, 2) for part in lessons)
    return tokens.long(), weights


def run_twin(loss_of, start, rate, lessons, held):
    """The steps that it takes, and its validation loss."""
    twin = Trainee(start).to(DEVICE)
    adamw = adamw_for(twin, rate)
    loss_of(twin, *batch_at(lessons, 0)).backward()
    adamw.zero_grad()
    steps, began = 0, time.perf_counter()
    while (done := (time.perf_counter() - began) / SECONDS) < 1:
        adamw.param_groups[0]["lr"] = rate * min(done / WARM_UP + 0.01, 1, (1 - done) / DECAY)
        loss_of(twin, *batch_at(lessons, steps * BATCH)).backward()
        torch.nn.utils.clip_grad_norm_(twin.parameters(), CLIP)
        adamw.step()
        adamw.zero_grad()
        steps += 1
    with torch.no_grad():
        losses = [twin.loss(*batch_at(held, first)) for first in range(0, HELD, BATCH)]
    return steps, torch.stack(losses).mean().item()


def run_psi(folder, seconds):
    """The same, with the seconds that it trained for."""
    on = ["psi-train", "--device", DEVICE, "--batch", str(BATCH)]
    run = [*PRESET, "--force", "-o", folder / "run", "--time", str(seconds)]
    output([*on, *run, folder / "lessons"])
    last = json.loads((folder / "run/log.jsonl").read_text().splitlines()[-1])
    scores = output([*on, "--evaluate", "-m", folder / "run/model.safetensors", folder / "held"])
    return last["step"], json.loads(scores)["loss"], last["seconds"]


def race():
    with tempfile.TemporaryDirectory() as name:
        folder, parts = Path(name), []
        counts = {"lessons": int(SECONDS * LESSONS_A_SECOND), "held": HELD}
        for seed, (part, count) in enumerate(counts.items()):
            (folder / part).write_bytes(stream := make_lessons(count, seed))
            parts.append([array.to(DEVICE) for array in read_lessons(stream, count)])
        output(["psi-model", "--assemble", *PRESET, "-o", folder / "start"])
        # On a CPU the eager twin is the faster.
        loss_of = torch.compile(Trainee.loss, dynamic=False, disable=not ON_GPU)
        goal = float("inf")
        for rate in RATES:
            steps, loss = run_twin(loss_of, folder / "start", rate, *parts)
            print(f"twin at a rate of {rate}: {SECONDS:.1f} s, {steps} steps, loss {loss:.3f}")
            goal = min(goal, loss)
        for share in SHARES:
            steps, loss, seconds = run_psi(folder, share * SECONDS)
            print(f"psi-train: {seconds:.1f} s, {steps} steps, loss {loss:.3f}", flush=True)
            if loss <= goal:
                return print(f"psi reaches the twin's loss in {seconds / SECONDS:.2f} of its time")
        return print("psi does not reach the twin's loss in its time")
