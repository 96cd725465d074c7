"""The twin's probes: the passes that psi's defaults make, on random codes. The twin is spared all
else that psi's commands do: streams, resampling, quantizers and reading the answers."""

from dataclasses import dataclass

import torch
from infer_twin import graphed
from measure import DEVICE, best_time
from twin import CODE, SLOT, TIME, X, Y

GRID, CODES, VOCABULARY = 16, 4, 4096
GROUP = 1 + CODES
FRAME = GRID * GRID * GROUP
CALL_TOKENS = 1 << 16 if DEVICE == "cuda" else 1 << 11  # about how many to batch

MASKS, REVEAL, MARKED = 3, 0.2, 4  # the last is the patches under a tracer
WHOLE, ZOOMED, ZOOMS = (16, 9), (10, 6), 4  # sides, in patches, of what is read and what is asked
TRACERS_IN_A_ROW = 8  # on the whole picture, which they all share
CAMERA, POKE, DIRECTIONS, ROUNDS = 7, 3, 4, 3  # the first two are tokens


def groups(patches, time, batch=1):
    """Random patches of RGB with random codes, [batch, patches, 1 + codes, 6]."""
    order = torch.randperm(GRID * GRID)[:patches, None]
    tokens = torch.zeros(batch, patches, GROUP, 6, dtype=torch.long)
    tokens[..., SLOT] = torch.arange(GROUP)
    tokens[..., X], tokens[..., Y], tokens[..., TIME] = order % GRID, order // GRID, time
    tokens[:, :, 1:, CODE] = torch.randint(VOCABULARY, (patches, CODES))
    return tokens.to(DEVICE)


def any_tokens(batch, length):
    pool = groups(GRID * GRID, 0).flatten(0, 2)
    return pool[torch.randint(len(pool), (batch, length), device=DEVICE)]


def sight_of(model, before, *pieces):
    """The mask of pieces (length, isolated, pieces that it sees) after `before` that all see."""
    starts = [sum(piece[0] for piece in pieces[:i]) for i in range(len(pieces) + 1)]
    spans = [slice(*pair) for pair in zip(starts, starts[1:], strict=False)]
    total = starts[-1]
    seen = torch.zeros(total, total, dtype=torch.bool)
    for span, (length, isolated, parents) in zip(spans, pieces, strict=True):
        seen[span, span] = torch.eye(length) if isolated else torch.ones(length, length).tril()
        for parent in parents:
            seen[span, spans[parent]] = True
    aligned = model.twin.head.new_zeros(total, -(-(before + total) // 16) * 16)
    aligned[:, before : before + total].masked_fill_(~seen.to(DEVICE), -torch.inf)
    return aligned[:, : before + total]


@dataclass
class Work:
    """A call, the tokens that it takes through the model, and how often it is needed."""

    call: object
    tokens: int
    times: float = 1

    def __post_init__(self):
        self.call = graphed(self.call)

    def seconds(self):
        return best_time(self.call, 5 if DEVICE == "cuda" else 1) * self.times


def batch_for(count, tokens):
    """An even share of `count` items of so many tokens each that fills a call."""
    return -(-count // -(-count * tokens // max(CALL_TOKENS, tokens)))


def sizes_of(view):
    """Tokens of frame 0, of a mask's revealed patches, of a tracer's patches and of its window."""
    context, window = view
    revealed = round(context**2 * REVEAL) * GROUP
    return context**2 * GROUP, revealed, MARKED * GROUP, round(window**2 * (1 - REVEAL))


def trace_afresh(model, view, count):
    """Both runs in full, for each mask of each point."""
    frame, revealed, _, asked = sizes_of(view)
    batch = batch_for(count, 2 * MASKS * (frame + revealed + asked))
    tokens = any_tokens(2 * MASKS * batch, frame + revealed + asked)
    sight = sight_of(model, frame + revealed, (asked, True, []))

    def call():
        model.diverge(*model.run(tokens, None, sight, asked)[1].flatten(0, 1).chunk(2))

    return Work(call, tokens[..., 0].numel(), count / batch)


def trace_zoomed(model, count):
    """Each tile's frame 0 once, and then for each mask the clean and the traced question."""
    frame, revealed, marked, asked = sizes_of(ZOOMED)
    pieces = (revealed, False, []), (marked, False, [0]), (asked, True, [0]), (asked, True, [0, 1])
    sight = sight_of(model, frame, *pieces)
    batch = batch_for(count, frame + MASKS * len(sight))
    frames, rest = any_tokens(batch, frame), any_tokens(MASKS * batch, len(sight))

    def call():
        logits = model.run(rest, model.run(frames)[0], sight, 2 * asked)[1]
        model.diverge(*logits.chunk(2, 1))

    return Work(call, batch * (frame + MASKS * len(sight)), count / batch)


def trace_whole(model, count):
    """Frame 0, the masks and the clean answers once, and then each tracer."""
    frame, revealed, marked, asked = sizes_of(WHOLE)
    hidden = GRID * GRID - revealed // GROUP
    frames, masks = any_tokens(1, frame), any_tokens(MASKS, revealed + hidden)
    mask_sight = sight_of(model, frame, (revealed, False, []), (hidden, True, [0]))

    def share():
        return model.run(masks, model.run(frames)[0], mask_sight, hidden)

    cache, clean = share()
    past = [[part[:, : frame + revealed].contiguous() for part in pair] for pair in cache]
    row = range(TRACERS_IN_A_ROW)
    pieces = [(marked, False, []) for _ in row] + [(asked, True, [i]) for i in row]
    sight = sight_of(model, frame + revealed, *pieces)
    rows = batch_for(-(-count // len(row)), MASKS * len(sight))
    tokens = any_tokens(MASKS * rows, len(sight))
    pairs = torch.randint(MASKS * hidden, (MASKS * rows * len(row) * asked,), device=DEVICE)

    def call():
        logits = model.run(tokens, past, sight, len(row) * asked)[1]
        model.diverge(logits.flatten(0, 1), clean.flatten(0, 1)[pairs])

    return [
        Work(share, frame + MASKS * len(mask_sight)),
        Work(call, tokens[..., 0].numel(), count / len(row) / rows),
    ]


def trace(model, count):
    """The caching twin's work and the uncached one's."""
    return (
        [*trace_whole(model, count), trace_zoomed(model, ZOOMS * count)],
        [trace_afresh(model, WHOLE, count), trace_afresh(model, ZOOMED, ZOOMS * count)],
    )


def ask_flow(model, frames, given, batch, times, caching):
    """The expected flow of every patch, after each of `batch` openings that follow the frames."""
    patches = GRID * GRID
    values = torch.randn(3, VOCABULARY, device=DEVICE)
    if caching:
        sight = sight_of(model, frames, (given, False, []), (patches, True, [0]))
    else:
        sight = sight_of(model, frames + given, (patches, True, []))
    first = any_tokens(1, frames)
    tokens = any_tokens(batch, len(sight) if caching else frames + given + patches)

    def call():
        past = model.run(first)[0] if caching else None
        model.expect(model.run(tokens, past, sight, patches)[1].flatten(0, 1), values)

    return [Work(call, caching * frames + tokens[..., 0].numel(), times)]


def segment(model):
    return [ask_flow(model, FRAME + CAMERA, POKE, DIRECTIONS, ROUNDS, way) for way in (True, False)]


def objects(model):
    """The probes of the whole picture, and the zooms on a few objects."""
    probes, zooms = 16, 8
    batch = batch_for(probes * DIRECTIONS, GRID * GRID // 4)
    frame = FRAME + CAMERA
    work = ask_flow(model, frame, POKE, batch, probes * DIRECTIONS / batch, True)
    return work + ask_flow(model, frame, POKE, DIRECTIONS, zooms, True), None


def depth(model):
    return [ask_flow(model, FRAME, CAMERA, DIRECTIONS, 1, way) for way in (True, False)]


def flow(model, tiles):
    """Tiles share nothing, so there is nothing to cache."""
    batch = batch_for(tiles, 2 * FRAME + GRID * GRID)
    return ask_flow(model, 2 * FRAME, 0, batch, tiles / batch, False), None
