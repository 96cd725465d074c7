"""The twin's inference. All that lies between two attentions is compiled, once for every layer, and
on a GPU each piece of work is replayed as a CUDA graph."""

import torch
import torch.nn.functional as F
from measure import DEVICE
from torch.nn.functional import scaled_dot_product_attention as attention
from twin import CODE, SLOT

BUCKET = 64  # a rollout's own cache is read in steps of this, so that a few graphs serve


def graphed(work):
    """`work`, warmed up, and as a graph where there are graphs."""
    work()
    if DEVICE != "cuda":
        return work
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return lambda keep=work: graph.replay()  # `work` owns the graph's inputs


def compiled(function, **options):
    """The compiler guards on what a view is a view of, and would start again for each kind."""
    fast = torch.compile(function, **options)
    return lambda *given: fast(
        *(x.detach() if torch.is_tensor(x) and x._is_view() else x for x in given)
    )


def enter(twin, tokens):
    x, cos, sin = twin.embed(tokens[None])
    return x[0], cos[0], sin[0], *project(twin.blocks[0], x, cos, sin)


def project(block, x, cos, sin):
    """Queries, keys and values, each [rows, heads, head size]."""
    return [part[0].transpose(0, 1) for part in block.project(x, cos, sin)]


def cross(block, following, x, attended, cos, sin):
    x = block.finish(x[None], attended.transpose(0, 1)[None])
    return x[0], *project(following, x, cos[None], sin[None])


def leave(twin, x, attended):
    return twin.logits(twin.blocks[-1].finish(x[None], attended.transpose(0, 1)[None])[0])


def extend(past, own):
    """Puts before each row of `own` its share of `past`, which has the same batch or a divisor."""
    own = own.unflatten(0, (len(past), -1))
    return torch.cat([past[:, None].expand(-1, own.shape[1], -1, -1, -1), own], 2).flatten(0, 1)


def attend_in_place(q, k, v, keys, values, places, seen, _):
    """With the prefix copied to the start of every rollout's cache."""
    keys[:, :, places], values[:, :, places] = k.transpose(1, 2), v.transpose(1, 2)
    end = seen.shape[1]
    return attention(q.transpose(1, 2), keys[:, :, :end], values[:, :, :end], seen).transpose(1, 2)


def attend_sharing(q, k, v, keys, values, places, seen, prefix):
    """With one prefix, [heads, tokens, head size], that all rollouts' queries read together."""
    keys[:, :, places], values[:, :, places] = k.transpose(1, 2), v.transpose(1, 2)
    batch, count, _, size = q.shape
    end, length = seen.shape[1], prefix[0].shape[1]
    shared = q.flatten(0, 1).transpose(0, 1) @ prefix[0].mT
    own = (q.transpose(1, 2) @ keys[:, :, :end].mT).masked_fill(~seen, -torch.inf)
    scores = torch.cat([shared, own.transpose(0, 1).flatten(1, 2)], -1)
    weights = (scores.float() * size**-0.5).softmax(-1).to(q.dtype)
    own = weights[..., length:].unflatten(1, (batch, count)).transpose(0, 1) @ values[:, :, :end]
    shared = (weights[..., :length] @ prefix[1]).unflatten(1, (batch, count))
    return shared.permute(1, 2, 0, 3) + own.transpose(1, 2)


def draw(logits, temperature):
    chances = (logits / temperature).softmax(-1)
    return (chances / torch.empty_like(chances).exponential_()).argmax(-1)


def diverge(p, q):
    return F.kl_div(q.log_softmax(-1), p.log_softmax(-1), reduction="none", log_target=True).sum(-1)


def expect(logits, values):
    return (logits.softmax(-1)[:, None] * values).sum(-1)


class Inferrer:
    """Tokens are [batch, tokens, 6], and keys and values [batch, tokens, heads, head size]."""

    def __init__(self, twin, **compiling):
        self.twin = twin
        attending = (extend, attend_in_place, attend_sharing)
        for part in (enter, cross, leave, *attending, draw, diverge, expect):
            setattr(self, part.__name__, compiled(part, **compiling))

    def layers(self, tokens, attend, answers):
        """The logits of the last `answers` tokens. Like psi, it spares the others the last layer's
        attention and MLP. `attend(layer, q, k, v, count)` gives at least the last `count` rows."""
        batch, length, _ = tokens.shape
        blocks = self.twin.blocks
        x, cos, sin, *parts = self.enter(self.twin, tokens.flatten(0, 1))
        for layer, block in enumerate(blocks):
            q, k, v = (part.unflatten(0, (batch, length)) for part in parts)
            if block is blocks[-1]:
                break
            attended = attend(layer, q, k, v, length).flatten(0, 1).contiguous()
            x, *parts = self.cross(block, blocks[layer + 1], x, attended, cos, sin)
        attended = attend(layer, q, k, v, answers)
        if not answers:
            return None
        x = x.unflatten(0, (batch, length))[:, length - answers :].flatten(0, 1).contiguous()
        logits = self.leave(self.twin, x, attended[:, -answers:].flatten(0, 1).contiguous())
        return logits.unflatten(0, (batch, answers))

    def run(self, tokens, past=None, sight=None, answers=0):
        """Returns the cache, with `past` in it, and the logits. `sight` is an additive mask for the
        last tokens; those before them are causal, and then there is no past."""
        cache = []
        causal = tokens.shape[1] - (0 if sight is None else len(sight))

        def attend(layer, q, k, v, count):
            if past:
                k, v = (self.extend(*pair) for pair in zip(past[layer], (k, v), strict=True))
            cache.append((k, v))
            q, k, v = (part.transpose(1, 2) for part in (q[:, q.shape[1] - count :], k, v))
            if count < tokens.shape[1] or not causal:
                mask = None if sight is None else sight[len(sight) - count :]
                return attention(q, k, v, mask).transpose(1, 2) if count else None
            first = attention(*(part[:, :, :causal] for part in (q, k, v)), is_causal=True)
            if sight is None:
                return first.transpose(1, 2)
            rest = attention(q[:, :, causal:], k, v, sight)
            return torch.cat([first.transpose(1, 2), rest.transpose(1, 2)], 1)

        return cache, self.layers(tokens, attend, answers)


class Sampler:
    """Samples groups [batch, patches, 1 + codes, 6] one code at a time after a cached prefix. Like
    psi, it feeds a patch's last code together with the next pointer. No step needs the host."""

    def __init__(self, model, prefix, groups, temperature, sharing):
        self.model, self.temperature = model, temperature
        self.attend = model.attend_sharing if sharing else model.attend_in_place
        self.tokens = groups.flatten(1, 2).clone()
        self.prefix = [[part[0].transpose(0, 1).contiguous() for part in pair] for pair in prefix]
        heads, length, size = self.prefix[0][0].shape
        self.start = 0 if sharing else length
        ends = [end for end, slot in enumerate(self.tokens[0, :, SLOT].tolist()) if slot]
        shapes = [
            (end - fed, self.start + -(-end // BUCKET) * BUCKET)
            for fed, end in zip([0, *ends], ends, strict=False)
        ]
        shape = (
            len(groups),
            heads,
            shapes[-1][1] + BUCKET,
            size,
        )  # never whole, which would recompile
        self.cache = [[part.new_zeros(shape) for part in pair] for pair in self.prefix]
        for own, given in zip(sum(self.cache, []), sum(self.prefix, []), strict=True):
            own[:, :, : self.start] = given[:, : self.start]
        self.fed = torch.zeros((), dtype=torch.long, device=DEVICE)
        steps = {shape: self.make_step(*shape) for shape in set(shapes)}
        self.steps = [steps[shape] for shape in shapes]

    def make_step(self, count, end):
        offsets, slots = torch.arange(count, device=DEVICE), torch.arange(end, device=DEVICE)

        def step():
            fed = self.fed + offsets
            places = fed + self.start
            seen = slots <= places[:, None]
            torch._dynamo.maybe_mark_dynamic(seen, 1)

            def attend(layer, q, k, v, _):
                return self.attend(q, k, v, *self.cache[layer], places, seen, self.prefix[layer])

            logits = self.model.layers(self.tokens[:, fed], attend, 1)
            self.fed += count
            codes = self.model.draw(logits[:, 0], self.temperature)
            self.tokens[..., CODE].index_copy_(1, self.fed[None], codes[:, None])

        self.fed.zero_()
        return graphed(step)

    def __call__(self):
        self.fed.zero_()
        for step in self.steps:
            step()
