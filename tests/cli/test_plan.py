"""Rollouts and plans, in a world where a vector moves a square, and with the starter's pokes."""

import numpy as np
import pytest
from support import records, refusal, run, stream

import models

GRID, PATCH = 6, 4
REACH = 1.5  # an action is rounded to whole patches


def picture(place):
    frame = np.zeros((GRID * PATCH, GRID * PATCH, 3), "u1")
    x, y = PATCH * np.asarray(place)
    frame[y : y + PATCH, x : x + PATCH] = 255
    return frame


def follow(place, actions):
    """The true dynamics: where the square is at first, and after each action."""
    places = [np.asarray(place)]
    for action in actions:
        places.append(
            np.clip(places[-1] + np.clip(np.rint(action), -1, 1), 0, GRID - 1).astype(int)
        )
    return np.array(places)


def clip(key, place, actions):
    frames = np.array([picture(at) for at in follow(place, actions)])
    return {"key": str(key), "frames": frames, "actions": np.array(actions, "f4")}


def find(frame):
    brightness = frame.reshape(GRID, PATCH, GRID, PATCH, 3).mean((1, 3, 4))
    return np.unravel_index(brightness.argmax(), brightness.shape)[::-1]


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """A folder in which `run/model.safetensors` has learned the world."""
    folder, random = tmp_path_factory.mktemp("plan"), np.random.default_rng(0)
    config, _ = models.load(models.STARTER)
    rgb = {"name": "rgb", "kind": "grid", "times": 2, "codes": 1, "channels": 3, "means": True}
    rgb |= {"offset": 0.5, "gain": 3, "curve": "linear"}
    actions = {"name": "actions", "kind": "vector", "times": 1, "codes": 2, "range": [REACH] * 2}
    config |= {"grid": GRID, "patch": PATCH, "levels": [4, 4, 4], "width": 128, "layers": 2}
    models.save(folder / "m", config | {"hidden": 128, "modalities": [rgb, actions]}, {})
    clips = [
        clip(i, random.integers(0, GRID, 2), random.uniform(-REACH, REACH, (1, 2)))
        for i in range(6000)
    ]
    run(
        "psi-tokenize -m m --codes-only -o shard && psi-train -m m -o run --steps 600 --batch 16"
        " --rate 0.005 -l rgb0,actions,rgb1 shard",
        stdin=stream(*clips),
        cwd=folder,
    )
    return folder


MODEL = "export PSI_MODEL=run/model.safetensors; "
ROLL_OUT = " psi-tokenize | psi-seq -l rgb0,actions,rgb1:0 | psi-sample -t 0 --frames 3"
ROLL_OUT += " | psi-tokenize -d"


def test_a_rollout_takes_each_steps_own_action(world):
    random = np.random.default_rng(1)
    clips = [clip(i, random.integers(1, 5, 2), random.integers(-1, 2, (3, 2))) for i in range(20)]
    found = records(MODEL + ROLL_OUT, stdin=stream(*clips), cwd=world)
    right = [
        [find(frame) for frame in record["futures"][0]] == [find(f) for f in record["frames"][1:]]
        for record in found
    ]
    assert np.mean(right) >= 0.9


def test_each_candidate_has_its_own_futures(world):
    (record,) = records(
        MODEL + "psi-poke --action 1,0/1,0/0,1 --action 0,-1/-1,0/0,0 |" + ROLL_OUT,
        stdin=stream({"key": "a", "frames": picture((2, 2))[None]}),
        cwd=world,
    )
    places = [[find(frame) for frame in future] for future in record["futures"]]
    assert places == [[(3, 2), (4, 2), (4, 3)], [(2, 1), (1, 1), (1, 1)]]


def test_too_few_actions_for_the_frames_are_refused(world):
    data = stream(clip("a", (2, 2), [(1, 0), (0, 1)]))
    run(MODEL + "psi-tokenize | psi-seq -l rgb0,actions,rgb1:0 -o two", stdin=data, cwd=world)
    line = refusal(MODEL + "psi-sample --frames 3 two", cwd=world)
    assert "actions" in line and "3" in line


def test_a_plan_reaches_a_goal_three_steps_away(world):
    random, trials = np.random.default_rng(2), []
    while len(trials) < 50:
        start, goal = random.integers(0, GRID, (2, 2))
        if abs(goal - start).max() == 3:
            trials.append((start, goal))
    clips = [{"key": str(i), "frames": np.array([*map(picture, t)])} for i, t in enumerate(trials)]
    plans = records(
        MODEL + "psi-plan --vector actions --goal-frame 1 --steps 3",
        stdin=stream(*clips),
        cwd=world,
    )

    def share(actions):
        ends = [follow(start, own)[-1] for (start, _), own in zip(trials, actions, strict=True)]
        return np.mean((np.array(ends) == np.array(trials)[:, 1]).all(1))

    planned = share([plan["plan.actions"] for plan in plans])
    by_chance = share(random.uniform(-REACH, REACH, (50, 3, 2)))
    assert planned >= 0.8 and by_chance < 0.2
    imagined = [find(p["futures"][0, -1]) == find(p["frames"][1]) for p in plans]
    assert np.mean(imagined) >= 0.8


def test_a_goal_of_another_size_is_refused(world):
    record = {"key": "a", "frames": picture((0, 0))[None], "goal": np.zeros((8, 9, 3), "u1")}
    command = MODEL + "psi-plan --vector actions --goal-from goal"
    assert "the goal is 9 by 8 pixels" in refusal(command, stdin=stream(record), cwd=world)


def test_a_model_gains_frames_and_keeps_its_answers(world):
    data = stream(clip("a", (2, 2), [(1, 0), (0, 1)]))
    run("psi-model --frames 3 -o longer run/model.safetensors", cwd=world)
    assert models.describe(world / "longer")["configuration"]["frames"] == 3
    ask = "psi-tokenize -m {0} | psi-seq -l rgb0,actions,rgb1:0 | psi-sample -m {0} --likeliest 2"
    old, new = (
        records(ask, m, stdin=data, cwd=world)[0] for m in ("run/model.safetensors", "longer")
    )
    np.testing.assert_equal(old["likeliest.rgb1"], new["likeliest.rgb1"])
    run(
        "psi-tokenize -m longer -o three &&"
        " psi-train --init longer -o on --steps 2 -l rgb0,rgb1,actions1,rgb2 three",
        stdin=data,
        cwd=world,
    )
    assert (
        "rgb2"
        in models.describe(world / "on/model.safetensors")["configuration"]["taught"]["terms"]
    )


def test_planned_pokes_beat_the_best_of_as_many_random_ones():
    """Scored by where each poke would carry the object, were it to follow."""
    scenes = records("psi-synth --kind tabletop --seed 34 --count 8")
    left = {"--candidates 16 --rounds 4": [], "--candidates 64 --rounds 1": []}
    for i, scene in enumerate(scenes):
        point, mask = scene["truth.points"][-1], scene["truth.segments"][-1]
        target = np.clip(point + 7 * np.array([np.cos(i), np.sin(i)]), 0, 128)
        for search, distances in left.items():
            command = f"psi-plan {search} --point {{}},{{}} --target {{}},{{}}"
            (plan,) = records(command, *point, *target, stdin=stream(scene))
            ((x, y, *move),) = plan["plan.arrows"][0]
            on_object = mask[min(int(y), 127), min(int(x), 127)]
            distances.append(np.hypot(*(point + on_object * np.array(move) - target)))
    planned, at_random = map(np.mean, left.values())
    assert planned < at_random and planned < 2


def test_a_model_keeps_its_columns_names_and_takes_them_in_any_order(world):
    logs = {"xy": "vx,vy\n1,0\n", "yx": "VY,vx\n0,1\n", "other": "vx,grip\n1,0\n"}
    for name, text in logs.items():
        (world / f"{name}.csv").write_text(text)
    data = stream({"key": "a", "frames": clip("a", (2, 2), [(1, 0)])["frames"]})
    encode = "psi-attach --field actions={}.csv | psi-tokenize -m {}/model.safetensors"
    for name in ("xy", "yx"):
        run(encode + " -o {}", name, "run", name, stdin=data, cwd=world)
    train = "psi-train --init run/model.safetensors --steps 2 -l rgb0,actions,rgb1 "
    assert "psi-attach --columns" in refusal(train + "-o mixed xy yx", cwd=world)
    run(train + "-o named xy", cwd=world)
    xy, yx = (records(encode, name, "named", stdin=data, cwd=world)[0] for name in ("xy", "yx"))
    np.testing.assert_equal(xy["codes.actions"], yx["codes.actions"])
    assert "the columns vx,grip" in refusal(encode, "other", "named", stdin=data, cwd=world)
    plan = "psi-plan -m named/model.safetensors --vector actions --goal-frame 1"
    assert records(plan, stdin=data, cwd=world)[0]["plan.actions.columns"] == "vx,vy"
