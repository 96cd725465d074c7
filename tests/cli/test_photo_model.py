"""The recipe of psi-photo(7), at its smoke size, and the model that it shipped."""

import json

from recipes import make, table
from support import ROOT

from models import describe


def test_the_recipe_trains_a_model_like_the_shipped_one_and_goes_on_where_it_stopped(tmp_path):
    out = tmp_path / "it's $(a) run"
    make("photo-model", out, "GOAL=shards")
    made = (out / "shards/1.psi").stat().st_mtime_ns
    make("photo-model", out)
    assert (out / "shards/1.psi").stat().st_mtime_ns == made
    steps = [json.loads(line) for line in (out / "run/log.jsonl").read_text().splitlines()]
    steps = [step for step in steps if "loss" in step]
    assert steps[-1]["loss"] < steps[0]["loss"]
    new, shipped = describe(out / "new/model.safetensors"), describe("photo")
    assert all(new[part] == shipped[part] for part in ("quantizers", "transformer"))
    new, shipped = table((out / "table.txt").read_text())["Tabletops: segment IoU"]
    assert float(shipped.split()[0]) > 0.6 > float(new.split()[0])


def test_the_shipped_model_is_small():
    assert (ROOT / "models/photo.safetensors").stat().st_size <= 8_000_000
