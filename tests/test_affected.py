"""The choice of the sources that CI lints."""

from support import ROOT, attempt, run


def test_a_changed_header_affects_all_that_includes_it(tmp_path):
    files = {"a.h": "", "b.h": '#include "a.h"', "c.c": '#include "b.h"', "d.c": '#include "aa.h"'}
    for name, text in files.items():
        (tmp_path / name).write_text(text + "\n")
    run(
        "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm a",
        cwd=tmp_path,
    )
    script = ROOT / "tests/affected"
    assert run("{} HEAD", script, cwd=tmp_path).split() == []
    run("echo >>a.h && touch new.c", cwd=tmp_path)
    assert run("{} HEAD", script, cwd=tmp_path).split() == [b"a.h", b"b.h", b"c.c", b"new.c"]
    assert attempt("{} unknown", script, cwd=tmp_path).returncode
