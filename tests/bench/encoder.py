"""Compares psi's DINOv2-small with that of transformers, and times both. It takes a picture's name.

PyTorch has the best of float32 and bf16, each eager and compiled, from a tensor that is ready.
psi's time includes normalising the picture.
"""

import sys

import numpy as np
import torch
from measure import BUILD, DEVICE, ENVIRONMENT, better_mode, output
from PIL import Image
from transformers import AutoModel

PATCH, LAYERS = 14, 12
GRIDS = ((16, 16), (9, 16), (37, 37))


def run_psi(pixels, kernels=""):
    ENVIRONMENT["PSI_KERNELS"] = kernels
    sizes = [str(side // PATCH) for side in pixels.shape[:2]]
    data = output([BUILD / "bench/encoder", DEVICE, *sizes, str(LAYERS)], pixels.tobytes())
    return torch.tensor(np.frombuffer(data[:-8], "f4")), np.frombuffer(data[-8:])[0]


def normalised(pixels):
    means, deviations = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
    return ((torch.tensor(pixels) / 255 - means) / deviations).permute(2, 0, 1)[None].to(DEVICE)


def least_cosine(found, wanted):
    return float(torch.cosine_similarity(found.view_as(wanted), wanted, -1).min())


def main():
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    torch.set_grad_enabled(False)
    torch._inductor.config.freezing = DEVICE == "cpu"
    models = [
        AutoModel.from_pretrained("facebook/dinov2-small", dtype=dtype).eval().to(DEVICE)
        for dtype in (torch.float32, torch.bfloat16)
    ]
    print("patches  least cosine: float32  default  seconds: psi  PyTorch  ratio")
    for rows, columns in GRIDS:
        picture = Image.open(sys.argv[1]).convert("RGB").resize((columns * PATCH, rows * PATCH))
        pixels = np.asarray(picture)
        wanted = models[0](normalised(pixels)).last_hidden_state[0, 1:].cpu()
        exact = run_psi(pixels, "portable")[0]
        found, seconds = run_psi(pixels)
        given = [(model, normalised(pixels).to(model.dtype)) for model in models]
        peer = min(better_mode(model, lambda run, x=x: run(x), 8)[0] for model, x in given)
        cosines = f"{least_cosine(exact, wanted):21.6f} {least_cosine(found, wanted):8.4f}"
        print(f"{rows:3} x {columns} {cosines} {seconds:13.4f} {peer:8.4f} {peer / seconds:5.1f}x")


if __name__ == "__main__":
    main()
