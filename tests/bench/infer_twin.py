"""The twin's inference: reading a prefix, sampling from its cache, and KL tracing."""

import torch
import torch.nn.functional as F
from torch.nn.functional import scaled_dot_product_attention as attention
from twin import CODE, SLOT


def make_cache(twin, batch, tokens):
    """Keys and values for each layer."""
    size = twin.config["head_size"]
    shape = (batch, twin.config["width"] // size, tokens, size)
    return [[twin.head.new_zeros(shape) for _ in "kv"] for _ in twin.blocks]


def read(twin, tokens, cache):
    """Fills the cache, and returns the last token's logits. Like psi, it spares the other tokens
    the last layer's attention and MLP."""
    x, cos, sin = twin.embed(tokens)
    for block, (keys, values) in zip(twin.blocks, cache, strict=True):
        q, k, v = block.project(x, cos, sin)
        keys[:, :, : x.shape[1]], values[:, :, : x.shape[1]] = k, v
        if block is twin.blocks[-1]:
            x = block.finish(x[:, -1:], attention(q[:, :, -1:], k, v))
        else:
            x = block.finish(x, attention(q, k, v, is_causal=True))
    return twin.logits(x[:, -1])


def step(twin, tokens, cache, length, temperature):
    """Appends a token or two to the cache's first `length`, and draws the code that follows."""
    x, cos, sin = twin.embed(tokens)
    end = length + tokens.shape[1]
    at = torch.arange(end, device=x.device)
    mask = at <= at[length:, None] if tokens.shape[1] > 1 else None
    for block, (keys, values) in zip(twin.blocks, cache, strict=True):
        q, k, v = block.project(x, cos, sin)
        keys.index_copy_(2, at[length:], k)
        values.index_copy_(2, at[length:], v)
        x = block.finish(x, attention(q, keys[:, :, :end], values[:, :, :end], mask))
    chances = (twin.logits(x[:, -1]) / temperature).softmax(-1)
    return (chances / torch.empty_like(chances).exponential_()).argmax(-1)


def sample(twin, take_step, groups, cache, length, temperature):
    """Samples groups [batch, patches, 1 + codes, 6] in place. Like psi, it feeds a patch's last
    code together with the next pointer."""
    flat = groups.flatten(1, 2)
    fed = 0
    for end, slot in enumerate(flat[0, :, SLOT].tolist()):
        if slot > 0:
            flat[:, end, CODE] = take_step(
                twin, flat[:, fed:end].clone(), cache, length + fed, temperature
            )
            fed = end


def ask(twin, tokens, mask, pointers):
    """Log-probabilities at the last `pointers` tokens, from scratch."""
    x, cos, sin = twin.embed(tokens)
    for block in twin.blocks:
        q, k, v = block.project(x, cos, sin)
        if block is twin.blocks[-1]:
            x, q, mask = x[:, -pointers:], q[:, :, -pointers:], mask[-pointers:]
        x = block.finish(x, attention(q, k, v, mask))
    return twin.logits(x).log_softmax(-1)


def trace(twin, take_run, clean, traced, pointers):
    """The response at each pointer to a tracer, for a batch of masks. Both runs are whole."""
    at = torch.arange(clean.shape[1], device=clean.device)
    isolated = (at < len(at) - pointers) | (at == at[:, None])
    p, q = take_run(
        twin, torch.cat([traced, clean]), (at <= at[:, None]) & isolated, pointers
    ).chunk(2)
    return F.kl_div(q, p, reduction="none", log_target=True).sum(-1).mean(0)
