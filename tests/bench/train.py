"""psi's training beside the twin's. Arguments choose among step and follow.

step:   times one AdamW step of the starter, with a loss on every token
follow: fails unless 50 steps on procedural scenes keep within 1% of the twin's loss
"""

import io
import sys

import numpy as np
import torch
import torch.nn.functional as F
from infer_probes import CODES, GRID, groups
from measure import BUILD, DEVICE, MODEL, better_mode, output, print_heading, print_row
from twin import CODE, SLOT, TIME, Twin, X, Y

RATE = 1e-4
TOKENS, REPEATS = 3072, 4
SEQUENCES = 16 if DEVICE == "cuda" else 1
FOLLOWED_STEPS, FOLLOWED_SEQUENCES, FOLLOWED_PATCHES, TOLERANCE = 50, 2, 24, 0.01


class Trainee(Twin):
    """The twin with what only training has: the head's map of each code's digits, and the loss."""

    def __init__(self, path):
        super().__init__(path)
        digits = torch.arange(len(self.head))[:, None] // self.places % self.levels
        z = (digits - (self.levels - 1) / 2) / ((self.levels**2 - 1) / 12).sqrt()
        pairs = [z[:, i, None] * z[:, : i + 1] for i in range(len(self.levels))]
        named = [F.one_hot(digit) for digit in digits.T]
        self.register_buffer("features", torch.cat([2 * z, *pairs, *named], 1))
        self.head_digits = torch.nn.Parameter(torch.zeros(self.features.shape[1], len(self.x[0])))

    def loss(self, tokens):
        following = tokens[:, 1:]
        targets = following[..., CODE].where(following[..., SLOT] > 0, -1)
        with torch.autocast(DEVICE, torch.bfloat16):
            x = self(tokens[:, :-1])
            h = F.rms_norm(x, self.head_gain.shape, self.head_gain, self.config["norm_epsilon"])
            logits = F.linear(h, self.head + self.features @ self.head_digits)
        return F.cross_entropy(logits.float().flatten(0, 1), targets.flatten(), ignore_index=-1)


def start_twin():
    """Returns the twin's step, a function of the loss to use and the tokens."""
    twin = Trainee(MODEL).to(DEVICE)
    adamw = torch.optim.AdamW(twin.parameters(), RATE, (0.9, 0.95), 1e-8, 0.01, fused=True)

    def take_step(loss_of, tokens):
        adamw.zero_grad()
        loss = loss_of(twin, tokens)
        loss.backward()
        adamw.step()
        return loss.item()

    return take_step


def psi(batches):
    """The seconds and the loss of each step, for tokens [steps, sequences, length, 6]."""
    command = [BUILD / "bench/train", DEVICE, str(batches.shape[1]), str(len(batches)), str(RATE)]
    printed = output(command, batches.cpu().numpy().astype(np.int16).tobytes())
    return np.loadtxt(io.BytesIO(printed)).T


def step():
    # Pointers carry no loss, so these sequences have none.
    frames = [groups(GRID * GRID, i % 2, SEQUENCES) for i in range(TOKENS // GRID**2 // CODES + 1)]
    tokens = torch.cat(frames, 1)[:, :, 1:].flatten(1, 2)[:, : TOKENS + 1]
    take_step = start_twin()
    first_loss = take_step(Trainee.loss, tokens)
    twin = better_mode(Trainee.loss, lambda loss_of: take_step(loss_of, tokens), REPEATS)
    seconds, losses = psi(tokens.expand(1 + REPEATS, -1, -1, -1))
    assert abs(losses[0] / first_loss - 1) < TOLERANCE, "psi and the twin compute different things"
    print_row(f"train on {SEQUENCES} x {TOKENS:,} tokens, one AdamW step", seconds[1:].min(), *twin)


def scene_tokens(count):
    """The same few patches from both frames of procedural scenes, [count, length, 6]."""
    stream = output(["psi-synth", "--count", str(count)])
    for command in (["psi-tokenize"], ["psi-seq", "--train", "--layout", "rgb0,rgb1"]):
        stream = output(command, stream)
    arrays = io.BytesIO(output(["psi-dump", "--npy", "sequence"], stream))
    rows = torch.stack([torch.from_numpy(np.load(arrays)).long() for _ in range(count)])
    rows = rows[rows[..., 3] * GRID + rows[..., 2] < FOLLOWED_PATCHES].unflatten(0, (count, -1))
    tokens = torch.zeros(*rows.shape[:2], 1 + CODES, 6, dtype=torch.long)
    tokens[..., [TIME, X, Y]] = rows[:, :, None, 1:4]
    tokens[..., SLOT], tokens[:, :, 1:, CODE] = torch.arange(1 + CODES), rows[..., 4:]
    return tokens.flatten(1, 2).to(DEVICE)


def follow():
    batches = scene_tokens(FOLLOWED_STEPS * FOLLOWED_SEQUENCES).unflatten(0, (FOLLOWED_STEPS, -1))
    take_step = start_twin()
    wanted = np.array([take_step(Trainee.loss, tokens) for tokens in batches])
    _, found = psi(batches)
    gap = np.abs(found / wanted - 1).max()
    for name, at in (("first", 0), ("last", -1)):
        print(
            f"{f'loss at the {name} of {len(batches)} steps':52}{found[at]:10.4f}{wanted[at]:10.4f}"
        )
    print(f"{'largest gap between the losses':52}{gap:10.2%}")
    assert gap < TOLERANCE, "psi does not follow the twin"


def main():
    torch.manual_seed(0)
    print_heading()
    for task in (step, follow):
        if task.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            task()


if __name__ == "__main__":
    main()
