"""Model files that a copy or a download left unfinished."""

import os
import random
import shutil
import subprocess

from support import BUILD, ROOT

CUTS = 1000
LENGTH_BYTES = 8  # before the header


def test_models_and_checkpoints_cut_at_random_lengths_are_refused(tmp_path):
    cut = tmp_path / "cut"
    for name in "model", "checkpoint":
        shutil.copy(ROOT / f"tests/fixtures/{name}-v1.safetensors", cut)
        lengths = random.Random(0).sample(range(LENGTH_BYTES + 1, cut.stat().st_size), CUTS // 2)
        for length in sorted(lengths, reverse=True):
            os.truncate(cut, length)
            result = subprocess.run([BUILD / "bin/psi-model", cut], capture_output=True, text=True)
            assert (result.returncode, result.stdout) == (1, ""), length
            assert result.stderr.startswith(f"psi-model: model {cut}: the file is cut short")
            assert result.stderr.count("\n") == 1
