"""psi's model in PyTorch, as a careful user would write it: the peer of the benchmarks."""

import json

import torch
import torch.nn.functional as F
from safetensors import safe_open
from torch import nn

MODALITY, SLOT, X, Y, TIME, CODE = range(6)


def norm(x, gain, epsilon):
    return F.rms_norm(x.float(), gain.shape, gain, epsilon)


class Block(nn.Module):
    def __init__(self, tensors, name, config):
        super().__init__()
        self.head_size, self.epsilon = config["head_size"], config["norm_epsilon"]
        for part in ("qkv", "out", "up", "down"):
            weight = tensors[f"{name}.{part}.weight"].float()
            weight = weight * tensors.get(f"{name}.{part}.scale", torch.ones(1))[:, None]
            setattr(self, part, nn.Parameter(weight))
        for part in ("attn_gain", "mlp_gain", "q_gain", "k_gain"):
            setattr(self, part, nn.Parameter(tensors[f"{name}.{part}"]))

    def project(self, x, cos, sin):
        """Queries, keys and values, each [batch, heads, tokens, head size]."""
        h = norm(x, self.attn_gain, self.epsilon).to(self.qkv.dtype)
        q, k, v = F.linear(h, self.qkv).unflatten(-1, (3, -1, self.head_size)).unbind(2)

        def turn(head, gain):
            a, b = norm(head, gain, self.epsilon).chunk(2, -1)
            return torch.cat([a * cos - b * sin, a * sin + b * cos], -1).to(v.dtype)

        return [t.transpose(1, 2) for t in (turn(q, self.q_gain), turn(k, self.k_gain), v)]

    def finish(self, x, attended):
        x = x + F.linear(attended.transpose(1, 2).flatten(2), self.out)
        h = norm(x, self.mlp_gain, self.epsilon).to(self.up.dtype)
        return x + F.linear(F.gelu(F.linear(h, self.up), approximate="tanh"), self.down)

    def forward(self, x, cos, sin):
        attended = F.scaled_dot_product_attention(*self.project(x, cos, sin), is_causal=True)
        return self.finish(x, attended)


class Twin(nn.Module):
    """Loads a psi model in float32. Tokens are [batch, tokens, 6], with the columns above."""

    def __init__(self, path):
        super().__init__()
        with safe_open(path, "pt") as file:
            self.config = config = json.loads(file.metadata()["psi"])
            tensors = {name: file.get_tensor(name) for name in file.keys()}
        self.blocks = nn.ModuleList(
            Block(tensors, f"blocks.{i}", config) for i in range(config["layers"])
        )
        self.head = nn.Parameter(tensors["head.weight"].float())
        self.head_gain = nn.Parameter(tensors["head.gain"])
        self.x, self.y, self.time = (
            nn.Parameter(tensors[f"embed.{a}"]) for a in ("x", "y", "time")
        )
        names = [modality["name"] for modality in config["modalities"]]
        slots = [tensors[f"embed.{name}.slot"] for name in names]
        # A pointer has no digits; a row of zeros keeps the two tables in step.
        digits = [F.pad(tensors[f"embed.{name}.digit"], (0, 0, 0, 0, 0, 0, 1, 0)) for name in names]
        self.slots, self.digits = nn.Parameter(torch.cat(slots)), nn.Parameter(torch.cat(digits))
        counts = torch.tensor([len(rows) for rows in slots])
        levels = torch.tensor(config["levels"])
        self.register_buffer("first_slot", counts.cumsum(0) - counts)
        self.register_buffer("levels", levels)
        self.register_buffer("places", levels.prod() // levels.cumprod(0))

        rates = torch.zeros(3, config["head_size"] // 2)
        start = 0
        for row, axis in zip(rates, ("x", "y", "time"), strict=True):
            row[start : start + len(config["rotation"][axis])] = torch.tensor(
                config["rotation"][axis]
            )
            start += len(config["rotation"][axis])
        self.register_buffer("rates", rates)

    def for_inference(self, dtype):
        """Puts the matrices in that type."""
        self.head.data = self.head.data.to(dtype)
        for weight in self.blocks.parameters():
            weight.data = weight.data.to(dtype) if weight.ndim == 2 else weight.data
        return self.requires_grad_(False)

    def embed(self, tokens):
        """The tokens' inputs, and the cosines and sines that turn their queries and keys."""
        kind = self.first_slot[tokens[..., MODALITY]] + tokens[..., SLOT]
        digits = tokens[..., CODE, None] // self.places % self.levels
        which = torch.arange(len(self.levels), device=tokens.device)
        content = self.digits[kind[..., None], which, digits].sum(-2)
        place = self.x[tokens[..., X]] + self.y[tokens[..., Y]]
        own = torch.where(tokens[..., SLOT, None] == 0, place, content)
        angle = (tokens[..., X : TIME + 1, None] * self.rates).sum(-2)[:, :, None]
        return own + self.slots[kind] + self.time[tokens[..., TIME]], angle.cos(), angle.sin()

    def logits(self, x):
        h = norm(x, self.head_gain, self.config["norm_epsilon"]).to(self.head.dtype)
        return F.linear(h, self.head).float()

    def forward(self, tokens):
        """The last layer's output at every token of causal sequences."""
        x, cos, sin = self.embed(tokens)
        for block in self.blocks:
            x = block(x, cos, sin)
        return x
