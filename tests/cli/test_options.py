"""What every command line shares: parsing, help, noted settings and usage errors."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import BUILD, ROOT, records, refusal, run

TOOLS = sorted(
    source.stem for source in ROOT.glob("tools/*.c") if (BUILD / "bin" / source.stem).exists()
)


@pytest.mark.parametrize("tool", TOOLS)
def test_every_tool_has_help_a_version_and_usage_errors(tool):
    text = run("{} --help", tool).decode()
    assert text.startswith(f"Usage: {tool} ")
    assert "-o, --output " in text
    assert run("{} --version", tool).decode().startswith(f"{tool} 0.")
    assert "unknown option '--nonesuch'" in refusal("{} --nonesuch", tool, status=2)


def test_help_gives_ranges_and_defaults():
    assert b"(16 to 4096; default 128)" in run("psi-synth -h")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--count", "--count needs a value"),
        ("--count ''", "not a number"),
        ("--count 3x", "'3x' is not a number"),
        ("--count 1.5", "not a whole number"),
        ("--count -1", "not between 0 and"),
        ("--count 1e99", "not between 0 and"),
        ("--size 15", "not between 16 and 4096"),
        ("--speed nan", "not a number"),
        ("--seed -1", "not a whole number"),
        ("--seed 18446744073709551616", "not a whole number"),
        ("--kind table", "not one of mixed|rich|all|tabletop|layered"),
        ("--cou 1", "unknown option"),
        ("--help=1", "takes no value"),
        ("extra", "unexpected argument 'extra'"),
        ("--kind $'a\\nb'", "'a?b'"),
    ],
)
def test_usage_errors_exit_2_and_write_nothing(arguments, cause, tmp_path):
    assert cause in refusal(f"psi-synth -o out {arguments}", status=2, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


@given(st.integers(0, 2**64 - 1), st.floats(0.001, 10), st.sampled_from("= "))
def test_records_note_the_settings_in_force(seed, speed, joint):
    (record,) = records(f"psi-synth --size 20 --size 16 --seed{joint}{seed} --speed{joint}{speed}")
    noted = {"count": 1, "seed": seed, "kind": "mixed", "size": 16, "frames": 2, "speed": speed}
    assert record["settings"] == {"psi-synth": noted | {"futures": 0}}


def test_operands_mix_with_options_and_end_them(tmp_path):
    run("psi-synth --size 16 -o--json && psi-synth --size 16 --seed 1 --output=b", cwd=tmp_path)
    lines = run("psi-synth --size 16 --seed 2 -o - | psi-dump b --json - -- --json", cwd=tmp_path)
    assert [line[:20] for line in lines.splitlines()] == [
        b'{"key":"layered-%d-0"' % seed for seed in (1, 2, 0)
    ]
