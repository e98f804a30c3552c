"""Profiles as other tools print them, and the order of their lines."""
import json
import os
import subprocess

import pytest

from ext_images import Image

ORDER = ["/usr/lib/zeta.so.1", "/usr/bin/mid", "/usr/lib/beta", "/etc/alpha"]
RAW_NAMES = [b"a b", b"take 1+2", b"#hash", b"a #b", b"a\\x2db.slice", b"my\\x20disk.mount",
             b"a\\tb\\\\c", b"a\tb", b"caf\xe9", b" first", b"nul\\x00"]
# As dpkg 1.21 prints them.
NOTES = ["package diverts others to: {}", "Paket leitet andere um zu: {}", "本地转移至：{}",
         "détourné par dash vers\xa0:\xa0{}", "omdirigeret af dash til {}"]


@pytest.fixture
def tree(tmp_path):
    for path in ORDER:
        (tmp_path / f"tree{path}").parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / f"tree{path}").write_bytes(b"x" * 65536)
    return tmp_path / "tree"


@pytest.fixture
def build(bootwarm, tree, tmp_path):
    def run(*profiles, source=("--root", tree), **options):
        names = [tmp_path / f"profile{number}" for number in range(len(profiles))]
        for name, text in zip(names, profiles):
            name.write_bytes(os.fsencode(text))
        return bootwarm("build", *names, *source, "-o", tmp_path / "list", **options)
    return run


@pytest.fixture
def ask(bootwarm, tmp_path):
    return lambda verb, *options: bootwarm(verb, tmp_path / "list", *options).stdout


@pytest.fixture
def order(ask):
    return lambda: ["/" + line.rsplit(" ", 1)[0] for line in ask("export", "--sort").splitlines()]


def lines(paths):
    return "".join(f"{path}\n" for path in paths)


def test_the_output_of_find_is_a_profile(build, ask, tree):
    for name in RAW_NAMES:
        (tree / os.fsdecode(name)).write_bytes(b"x" * 4096)
    found = subprocess.run(["find", "."], cwd=tree, stdout=subprocess.PIPE, check=True).stdout
    for _ in ("as find printed it", "as it is exported"):
        assert build(found).stderr == ""
        totals = json.loads(ask("show", "--json"))["totals"]
        assert totals["files"] == len(ORDER) + len(RAW_NAMES)
        assert totals["data_bytes"] == len(ORDER) * 65536 + len(RAW_NAMES) * 4096
        found = ask("export")


def test_fields_may_follow_a_path_from_find(build, ask):
    build("./etc/alpha\t0+4096\n./usr/bin/mid\tat=5\n./usr/lib/beta\tlookup\n")
    assert ask("export").splitlines()[1:] == [
        "/etc/alpha\t0+4096", "/usr/bin/mid\tat=5", "/usr/lib/beta\tlookup"]


@pytest.mark.parametrize("note", NOTES)
def test_the_output_of_dpkg_is_a_profile(build, order, tree, note):
    (tree / "etc/take 1+2").write_text("x")
    result = build(lines([
        "/.", "/usr/bin/mid", "diverted by other to: /usr/lib/beta", "",
        "Package 'empty' does not contain any files (!)", "",
        "/.", "/etc/alpha", note.format("/etc/alpha.distrib"),
        "/etc/take 1+2", "locally diverted to: /usr/lib/zeta.so.1"]))
    assert result.stderr == ""
    assert order() == ["/usr/bin/mid", "/usr/lib/beta", "/etc/alpha", "/etc/take\\ 1+2",
                       "/usr/lib/zeta.so.1"]


@pytest.mark.parametrize("text", ["/.\n/etc/alpha\nusr/bin/mid", "/usr\n/etc\nfind: /a: denied",
                                  ".\n./etc\n../usr", "/.\n/etc\ndiverted by nobody"])
def test_other_text_is_refused_with_the_remedy(build, text):
    message = build(text, status=1).stderr
    assert "profile0:3: " in message and "begin it with / or ./" in message


@pytest.mark.parametrize("in_image", [False, True])
def test_lines_keep_their_order_through_export(build, ask, order, tree, tmp_path, in_image):
    source = ("--root", tree)
    if in_image:
        source = ("--image", Image.make(tmp_path / "image", tree).path)
    build(lines([*ORDER, ORDER[0]]), source=source)
    first = (tmp_path / "list").read_bytes()
    assert order() == ORDER
    assert ask("export").splitlines()[1:] == ORDER
    assert {file["first_use_ms"] for file in json.loads(ask("show", "--json"))["files"]} == {None}
    build(ask("export"), source=source)
    assert (tmp_path / "list").read_bytes() == first


def test_merged_lines_follow_one_another_and_all_that_has_a_time(build, ask, order):
    build(lines(ORDER[1:3]), f"{ORDER[3]}\n{ORDER[1]}\n", f"{ORDER[0]}\tat=900\n")
    assert order() == ORDER
    build(ask("export"))
    assert order() == ORDER


def test_a_changed_or_renamed_file_keeps_its_place(build, ask, order, tree):
    build(lines(ORDER))
    (tree / "usr/lib/zeta.so.1").rename(tree / "usr/lib/zeta.so.2")
    (tree / "usr/bin/mid").write_text("rebuilt")
    ask("refresh", "--root", tree)
    assert order() == ["/usr/lib/zeta.so.2", *ORDER[1:]]


def test_a_simulated_cold_start_follows_the_lines(build, ask):
    def seeks(paths):
        build(lines(paths))
        return json.loads(ask("simulate", "--json"))["cold"]["seeks"]

    assert seeks(ORDER) > seeks(sorted(ORDER))


def test_a_mended_entry_has_the_size_of_the_new_build(build, ask, tree):
    build("/usr/bin/mid\t0+4096\tkeep\tsize=65536\n")
    for size in (2**20, 2**21):
        (tree / "usr/bin/mid").write_bytes(b"x" * size)
        ask("refresh", "--root", tree)
        assert ask("export").endswith(f"\tchanged\tkeep\tsize={size}\n")
