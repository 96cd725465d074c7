"""The inference benchmark's table, and the machine's floor under each of its rows."""

from functools import cache

import torch
from infer_twin import graphed
from measure import DEVICE, FLOAT, best_time

COLUMNS = "{:50}{:>9}{:>7}{:>7}{:>7}{:>10}{:>7}{:>10}{:>7}"


@cache
def product_rate():
    """Operations a second of the libraries' large product: on the CPU in int8 if that is faster."""
    side = 8192 if DEVICE == "cuda" else 2048
    a, b = 30 * torch.randn(2, side, side, device=DEVICE).to(FLOAT)
    seconds = best_time(lambda: a @ b.T, 5)
    if DEVICE == "cpu" and FLOAT == torch.bfloat16:
        whole_a, whole_b = a.char(), b.char()
        seconds = min(seconds, best_time(lambda: torch._int_mm(whole_a, whole_b.T), 5))
    return 2 * side**3 / seconds


@cache
def reading_rate(size):
    """Bytes a second in reading a buffer of that size again and again, from wherever it fits."""
    numbers, rounds = torch.randn(size // 4, device=DEVICE), 10
    return size * rounds / best_time(graphed(lambda: [numbers.sum() for _ in range(rounds)]), 3)


def floor_of(cost, pass_bytes=0, other_bytes=0):
    """The seconds that the operations need, or else the bytes: some in each pass, and some once."""
    large = 1 << 28
    moving = cost.passes * pass_bytes / reading_rate(min(pass_bytes, large)) if pass_bytes else 0
    moving += other_bytes / reading_rate(large) if other_bytes else 0
    return max(cost.operations / product_rate(), moving)


def print_heading():
    name = (
        torch.cuda.get_device_name()
        if DEVICE == "cuda"
        else torch.backends.cpu.get_cpu_capability()
    )
    print(f"PyTorch {torch.__version__}, {FLOAT}, {name}, {torch.get_num_threads()} threads")
    print(
        COLUMNS.format(
            "", "psi, s", "MB", "GPU MB", "floor", "peer, s", "ratio", "uncached", "ratio"
        ),
        flush=True,
    )


def print_row(name, cost, floor=None, peer=None, uncached=None):
    """`floor` is printed as its share of psi's time. The peer is the caching twin unless named."""
    cells = [
        f"{cost.seconds:.4f}",
        round(cost.host_bytes / 1e6),
        round(cost.device_bytes / 1e6) or "",
    ]
    cells.append(f"{floor / cost.seconds:.0%}" if floor else "")
    for seconds in (peer, uncached):
        cells += [f"{seconds:.4f}", f"{seconds / cost.seconds:.1f}x"] if seconds else ["", ""]
    print(COLUMNS.format(name, *cells).rstrip(), flush=True)
