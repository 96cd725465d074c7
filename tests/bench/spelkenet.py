"""Imports random weights in SpelkeNet 1B's shape, and times one view with 8 pokes beside PyTorch.

It takes a folder with room for 6 GB. PyTorch is in bf16, and makes only the transformer's passes
and the expected flow. With a cache it reads the picture once and spares the last layer, as psi
does. Without one it reads all again for each poke, as the authors' code does; one poke is timed.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from measure import BUILD, DEVICE, FLOAT, best_time, output
from torch.nn import functional

WIDTH, LAYERS, HEADS, TOKENS, POSITIONS, FLOW_CODES = 1280, 36, 20, 111616, 22536, 32768
PREFIX, POKED, ASKED, POKES = 5128, 25, 1019, 8
MATRICES = {"attn.c_attn": (3, 1), "attn.c_proj": (1, 1), "mlp.c_fc": (4, 1), "mlp.c_proj": (1, 4)}


def noise(*shape):
    return torch.randn(shape) * 0.02


def transformer():
    tensors = {
        "token_embedding": noise(TOKENS, WIDTH),
        "positional_embedding": noise(POSITIONS, WIDTH),
    }
    for layer in range(LAYERS):
        tensors |= {f"h.{layer}.{name}": torch.ones(WIDTH) for name in ("ln_1", "ln_2")}
        tensors |= {
            f"h.{layer}.{name}": noise(o * WIDTH, i * WIDTH) for name, (o, i) in MATRICES.items()
        }
    tensors["ln_f"] = torch.ones(WIDTH)
    return {f"transformer.{name}.weight": t for name, t in tensors.items()} | {
        "lm_head.weight": noise(TOKENS, WIDTH)
    }


def quantizer(channels, bits):
    shapes = {"encoder.0": (512, channels, 4, 4), "decoder.11": (channels, 128, 3, 3)}
    shapes |= {"quantizer.project_in": (bits, 512), "quantizer.project_out": (512, bits)}
    shapes |= {"decoder.3.conv": (256, 512, 3, 3), "decoder.7.conv": (128, 256, 3, 3)}
    blocks = [("encoder.2", 512, 1)] + [
        (f"decoder.{i}", 512 >> i // 4, 3) for i in range(11) if i % 4 < 3
    ]
    for name, width, side in blocks:
        shapes[f"{name}.ln1"] = (width,)
        shapes[f"{name}.conv1"] = (2 * width, width, side, side)
        shapes[f"{name}.conv2"] = (width, 2 * width, side, side)
    weights = {f"{name}.weight": noise(*shape) for name, shape in shapes.items()}
    return {"model": weights | {f"{name}.bias": noise(shape[0]) for name, shape in shapes.items()}}


def write_files(folder, weights):
    """What stands for an optimizer's state takes the file past 4 GiB."""
    torch.save({"optimizer": torch.zeros(1 << 26), "weights": weights}, folder / "SpelkeNet1B.pt")
    torch.save(quantizer(3, 16), folder / "rgb_quantizer.pt")
    torch.save(quantizer(2, 15), folder / "flow_quantizer.pt")
    flows = {code: np.full((4, 4, 2), 17, "f4") for code in range(FLOW_CODES)}
    torch.save(flows, folder / "flow_token_to_flow_vector_mapping.pt")


class Twin:
    def __init__(self, weights):
        names = ["ln_1", "ln_2", *MATRICES]
        self.layers = [
            [weights[f"transformer.h.{i}.{name}.weight"].to(DEVICE, FLOAT) for name in names]
            for i in range(LAYERS)
        ]
        self.head = weights["lm_head.weight"][:FLOW_CODES].to(DEVICE, FLOAT)
        self.flows = torch.ones(FLOW_CODES, 2, device=DEVICE)
        shape = (LAYERS, 2, 1, HEADS, PREFIX + POKED + ASKED, WIDTH // HEADS)
        self.cache = torch.zeros(shape, dtype=FLOAT, device=DEVICE)

    def run(self, start, count, answers):
        x = torch.randn(count, WIDTH, dtype=FLOAT, device=DEVICE)
        mask = (
            torch.ones(count, start + count, dtype=torch.bool, device=DEVICE).tril(start)
            if start
            else None
        )
        for i, (ln_1, ln_2, qkv, out, up, down) in enumerate(self.layers):
            projected = functional.linear(functional.layer_norm(x, (WIDTH,), ln_1), qkv)
            parts = projected.view(1, count, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
            self.cache[i, :, :, :, start : start + count] = parts[1:]
            if i == LAYERS - 1 and not answers:
                return None
            keys, values = self.cache[i, :, :, :, : start + count]
            mixed = functional.scaled_dot_product_attention(
                parts[0], keys, values, mask, is_causal=not start
            )
            x = x + functional.linear(mixed[0].transpose(0, 1).flatten(1), out)
            x = x + functional.linear(
                functional.gelu(functional.linear(functional.layer_norm(x, (WIDTH,), ln_2), up)),
                down,
            )
        logits = functional.linear(functional.layer_norm(x[-answers:], (WIDTH,)), self.head)
        return logits.float().softmax(-1) @ self.flows

    def with_cache(self):
        self.run(0, PREFIX, 0)
        for _ in range(POKES):
            self.run(PREFIX, POKED + ASKED, ASKED)


def usage(folder, *command):
    """Seconds and GB."""
    output([BUILD / "bench/usage", folder / "usage", *command])
    seconds, _, kibibytes = map(float, (folder / "usage").read_text().split())
    return seconds, kibibytes * 1024 / 1e9


def main():
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    weights = transformer()
    write_files(folder, weights)
    twin = Twin(weights)
    del weights
    model, scene = folder / "model.safetensors", folder / "scene.psi"
    output(["psi-synth", "--size", "256", "-o", scene])
    print(
        "Import: {:.1f} s, {:.2f} GB".format(
            *usage(folder, "psi-model", "--import", "spelkenet", "-o", model, folder)
        )
    )
    probe = f"psi-segment -p 128,128 --zooms 0 --directions {POKES} --fixed 0 --device {DEVICE} -m"
    seconds, gigabytes = usage(folder, *probe.split(), model, scene)
    print(f"One view, {POKES} pokes: {seconds:.1f} s, {gigabytes:.2f} GB")
    twin.run(0, POKED, 1)
    cached = best_time(twin.with_cache, 1, warm=False)
    uncached = POKES * best_time(lambda: twin.run(0, PREFIX + POKED + ASKED, ASKED), 1, warm=False)
    print(f"PyTorch with a cache: {cached:.1f} s, {cached / seconds:.1f}x")
    print(f"PyTorch without: {uncached:.1f} s, {uncached / seconds:.1f}x")


if __name__ == "__main__":
    main()
