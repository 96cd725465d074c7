"""The twin of psi's training, and the lessons that both learn from."""

import io

import numpy as np
import torch
import torch.nn.functional as F
from infer_probes import CODES
from measure import DEVICE, FLOAT, output
from torch import nn
from twin import CODE, SLOT, TIME, Block, Twin, X, Y, norm


def autocast():
    return torch.autocast(DEVICE, torch.bfloat16, enabled=FLOAT == torch.bfloat16)


class Trainee(Twin):
    """The twin with what only training has: the head's map of each code's digits, and the loss."""

    def __init__(self, path):
        super().__init__(path)
        digits = torch.arange(len(self.head))[:, None] // self.places % self.levels
        z = (digits - (self.levels - 1) / 2) / ((self.levels**2 - 1) / 12).sqrt()
        pairs = [z[:, i, None] * z[:, : i + 1] for i in range(len(self.levels))]
        named = [F.one_hot(digit) for digit in digits.T]
        self.register_buffer("features", torch.cat([2 * z, *pairs, *named], 1))
        self.head_digits = nn.Parameter(torch.zeros(self.features.shape[1], len(self.x[0])))

    def loss(self, tokens, weights):
        """The mean over the codes, by `weights` [batch, tokens]."""
        with autocast():
            h = norm(self(tokens[:, :-1]), self.head_gain, self.config["norm_epsilon"])
            logits = F.linear(h, self.head + self.features @ self.head_digits)
        targets, weights = tokens[:, 1:, CODE].flatten(), weights[:, 1:].flatten()
        losses = F.cross_entropy(logits.float().flatten(0, 1), targets, reduction="none")
        return (losses * weights).sum() / weights.sum()


class Shaped(nn.Module):
    """A preset's layers and head with random weights, after one small table of embeddings."""

    EPSILON, EMBEDDINGS = 1e-6, 4096

    def __init__(self, width, layers, head_size, vocabulary):
        super().__init__()
        shapes = {"qkv": (3, 1), "out": (1, 1), "up": (4, 1), "down": (1, 4)}
        config = {"head_size": head_size, "norm_epsilon": self.EPSILON}

        def block():
            tensors = {
                f".{name}.weight": torch.randn(rows * width, columns * width) / width**0.5 / 2
                for name, (rows, columns) in shapes.items()
            }
            tensors |= {f".{name}_gain": torch.ones(width) for name in ("attn", "mlp")}
            tensors |= {f".{name}_gain": torch.ones(head_size) for name in "qk"}
            return Block(tensors, "", config)

        self.blocks = nn.ModuleList(block() for _ in range(layers))
        self.embed = nn.Embedding(self.EMBEDDINGS, width)
        self.head = nn.Linear(width, vocabulary, bias=False)
        self.gain = nn.Parameter(torch.ones(width))

    def compile(self):
        """A layer at a time, which is as fast as the whole and far quicker to compile."""
        for block in self.blocks:
            block.compile(dynamic=False)
        self.finish = torch.compile(self.finish, dynamic=False)

    def finish(self, x, targets):
        logits = self.head(norm(x, self.gain, self.EPSILON)).float()
        return F.cross_entropy(logits.flatten(0, 1), targets.flatten())

    def loss(self, ids, targets, cos, sin):
        with autocast():
            x = self.embed(ids)
            for block in self.blocks:
                x = block(x, cos, sin)
            return self.finish(x, targets)


def adamw_for(twin, rate):
    return torch.optim.AdamW(twin.parameters(), rate, (0.9, 0.95), 1e-8, 0.01, fused=True)


def take_step(adamw, loss):
    loss.backward()
    adamw.step()
    adamw.zero_grad()
    return loss.detach()


def make_lessons(count, seed):
    """A stream of sequences that hold both frames of procedural scenes."""
    scenes = f"psi-synth --count {count} --seed {seed} | psi-tokenize --device cpu --codes-only"
    return output(["bash", "-o", "pipefail", "-c", f"{scenes} | psi-seq --train -l rgb0,rgb1"])


def read_lessons(stream, count):
    """Tokens [count, patches, 1 + CODES, 6] and their weights."""

    def read(field):
        arrays = io.BytesIO(output(["psi-dump", "--npy", field], stream))
        return torch.from_numpy(np.stack([np.load(arrays) for _ in range(count)]))

    rows = read("sequence").short()
    tokens = torch.zeros(*rows.shape[:2], 1 + CODES, 6, dtype=torch.short)
    tokens[..., [TIME, X, Y]] = rows[:, :, None, 1:4]
    tokens[..., SLOT], tokens[:, :, 1:, CODE] = torch.arange(1 + CODES), rows[..., 4 : 4 + CODES]
    return tokens, F.pad(read("sequence.weights")[..., :CODES], (1, 0))
