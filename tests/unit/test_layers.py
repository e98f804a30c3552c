"""Checks that the layer check of `make lint` refuses each kind of fault, in a tiny tree."""

import subprocess
import sys

import pytest

from vm.host import SOURCE

JOB = "/* Does one job. */\n"
TREE = {
    "docs/architecture.md": "# A\n\n## Layers\n\n| `base/` † | Low |\n| `cli/` | High |\n",
    "base/low.h": JOB + "int low(void);\n",
    "base/low.c": JOB + '#include "base/low.h"\nint low(void) { return 0; }\n',
    "cli/high.h": JOB + "int high(void);\n",
    "cli/high.c": JOB + '#include <stdio.h>\n#include "base/low.h"\n'
                        'int high(void) { return puts("high") + low(); }\n',
}


def check(top, changes):
    for name, text in {**TREE, **changes}.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text)
    for source in top.glob("*/*.c"):
        built = top / "build" / source.relative_to(top).with_suffix(".o")
        built.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["cc", "-I", top, "-c", source, "-o", built], check=True)
    return subprocess.run([sys.executable, SOURCE / "tests/lint/layers.py", "build"], cwd=top,
                          capture_output=True, text=True)


def calling(name, callee):
    return JOB + f"int {callee}(void);\nint {name}(void) {{ return {callee}(); }}\n"


def test_a_tree_that_follows_the_table_passes(tmp_path):
    done = check(tmp_path, {})
    assert (done.returncode, done.stderr) == (0, "")


FAULTS = {
    "base/a.c includes cli/high.h, against": {"base/a.c": JOB + '#include "cli/high.h"\n'},
    "base/a.h includes cli/high.h, against": {"base/a.h": JOB + '#include "../cli/high.h"\n'},
    "base/a.c calls cli/high.c, against": {"base/a.c": calling("a", "high")},
    "a cycle of includes": {"base/a.c": JOB + '#include "base/b.h"\n', "base/a.h": JOB,
                            "base/b.c": JOB + '#include "base/a.h"\n', "base/b.h": JOB},
    "a cycle of calls": {"base/a.c": calling("a", "b"), "base/b.c": calling("b", "c"),
                         "base/c.c": calling("c", "a")},
    "only cli/ may print": {"base/a.c": JOB + '#include <stdio.h>\nvoid a(void) { puts("a"); }\n'},
    "uses struct options": {"base/a.h": JOB + "struct options;\n"},
    "does not open with a comment": {"base/a.h": "int a(void);\n"},
    "is in no folder of the layer table": {"other/a.h": JOB},
    "base/ has 4006 lines": {"base/a.h": JOB + "\n" * 4000},
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_fault_fails_the_check(tmp_path, words):
    done = check(tmp_path, FAULTS[words])
    assert done.returncode == 1
    assert words in done.stderr
