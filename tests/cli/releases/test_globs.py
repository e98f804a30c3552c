"""Patterns in a typed profile."""
import subprocess

import pytest

FILES = ["/app/.hidden", "/app/a.so", "/app/b.so", "/app/b.txt", "/app/deep/c.so",
         "/app/deep/er/d.so", "/app/x\\x2dy.unit", "/star*", "/stars"]


@pytest.fixture(autouse=True)
def files(tree):
    tree.add(*FILES)
    tree.link("/app/deep/loop", "..")
    tree.link("/app/dangling.so", "nowhere")
    tree.link("/link", "/app/deep")


@pytest.mark.parametrize("pattern, matches", [
    ("/app/*.so", FILES[1:3]),
    ("/app/*", FILES[:4] + FILES[6:7]),
    ("/app/[!a].???", ["/app/b.txt"]),
    ("/app/**/*.so", [*FILES[1:3], *FILES[4:6]]),
    ("/app/deep/**", FILES[4:6]),
    ("/**/**/**/er/**/*", ["/app/deep/er/d.so"]),
    ("/l*/*.so", ["/link/c.so"]),
    ("/app/x\\x2d*", FILES[6:7]),
    ("/star[*]", ["/star*"]),
])
def test_the_list_holds_a_patterns_matches(tree, pattern, matches):
    assert tree.build([f"{pattern}\tglob"]).stderr == ""
    assert tree.paths() == set(matches)


@pytest.mark.parametrize("kind", ["ext4", "erofs", "squashfs"])
def test_an_image_gives_the_same_matches(tree, tmp_path, kind):
    if kind == "ext4":
        tree.pack()
    else:
        tree.source = ("--image", tmp_path / kind)
        subprocess.run(["mkfs.erofs", tmp_path / kind, tree.root] if kind == "erofs" else
                       ["mksquashfs", tree.root, tmp_path / kind], check=True, capture_output=True)
    tree.build(["/**\tglob"])
    assert tree.paths() == set(FILES) and tree.stale() == {}


def test_without_the_field_a_name_stays_literal(tree):
    tree.add("/s*\tglob")
    tree.build(["/star*", "/app/*", "./s*\tglob"])
    assert tree.read_paths() == {"/star*", "/s*\tglob"}


def test_matches_take_the_patterns_fields_and_place(bootwarm, tree):
    tree.build(["/stars", "/app/*.so\tglob 0+4096", "/app/b.txt", "/app/de*\tlookup,glob\tat=7"])
    lines = bootwarm("export", tree.list).stdout.splitlines()[1:]
    lines.remove("/app/deep\tlookup\tat=7")
    assert lines == ["/stars", "/app/a.so\t0+4096", "/app/b.so\t0+4096", "/app/b.txt"]


def test_the_sample_keeps_its_meaning(pytestconfig, tree):
    sample = pytestconfig.rootpath / "tests/fixtures/v1-patterns.profile"
    tree.build(sample.read_text().splitlines())
    assert tree.read_paths() == {*FILES[1:3], *FILES[4:6], "/star*"}


def test_a_pattern_with_no_match_is_skipped_and_not_shipped(tree):
    result = tree.build(["/stars", "/secret/*\tglob"])
    assert "skipped /secret/*: No file matches" in result.stderr
    assert b"secret" not in tree.list.read_bytes()
    assert "nothing in the profile" in tree.build(["/secret/*\tglob"], status=1).stderr


def test_the_exclude_settings_cover_matches(tree):
    tree.add("/etc/bootwarm.conf")
    tree.at("/etc/bootwarm.conf").write_text("exclude = /app/deep\n")
    assert tree.report(["/app/**/*.so\tglob", "/link/*\tglob"])["excluded_paths"] == 3
    assert tree.paths() == set(FILES[1:3])


def test_a_match_is_never_overwritten(bootwarm, tree):
    bootwarm("build", "-", *tree.source, "-o", tree.at("/app/a.so"), input="/app/*\tglob\n",
             status=1)
    assert tree.at("/app/a.so").read_bytes() == b"x" * 5000


def test_a_match_does_not_keep_a_rename_from_being_followed(tree):
    tree.add("/usr/lib/libz.so.1.3")
    assert tree.report(["/usr/lib/libz.so.1.2\t0+4096\tat=3", "/usr/lib/*\tglob"])["fit"] == 1


def test_too_many_matches_are_refused(tree):
    ranges = ",".join(f"{8192 * number}+1" for number in range(500_000))
    assert "make them narrower" in tree.build([f"/**\tglob {ranges}"], status=1).stderr
