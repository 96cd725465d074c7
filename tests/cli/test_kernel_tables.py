"""The shipped models on every table of kernels. Trained weights meet cases random ones miss."""

import functools

import numpy as np
import pytest
from support import kernel_tables, records, run

pytestmark = pytest.mark.parametrize("kernels", sorted(set(kernel_tables()) - {"portable"}))


@functools.cache
def answer(kernels, command, field, size=128):
    scene = run("psi-synth --kind room --seed 1 --size {}", size)
    return records("PSI_KERNELS={} " + command + " --device cpu", kernels, stdin=scene)[0][field]


def is_float32(kernels):
    return "int" not in kernels and "bf16" not in kernels


def test_every_patch_gets_the_features_of_float32(kernels):
    found, wanted = (
        np.sinh(answer(table, "psi-tokenize -m photo", "codes.features", 224) / 32)
        for table in (kernels, "portable")
    )
    lengths = np.linalg.norm(found, axis=-1) * np.linalg.norm(wanted, axis=-1)
    assert ((found * wanted).sum(-1) / lengths).min() > (0.9999 if is_float32(kernels) else 0.99)


@pytest.mark.parametrize(
    ("command", "field", "most"),
    [
        ("psi-flow --plain", "flow", 0.02),
        ("psi-flow --plain -m starter --detail 0", "flow", 0.02),
        ("psi-depth", "depth", 0.02),
        ("psi-segment --motion", "motion", 0.06),
    ],
)
def test_a_table_answers_as_float32_does(kernels, command, field, most):
    found, wanted = answer(kernels, command, field), answer("portable", command, field)
    error = np.abs(found - wanted).mean() / np.abs(wanted).mean()
    assert error < (1e-3 if is_float32(kernels) else most)
