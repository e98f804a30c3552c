"""build, show, export and replay, on scratch trees and images."""
import json
import os
import pty
import struct
import subprocess
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

PROFILE = "/bin/tool\n/data\t0+4096\n"
FIXTURES = Path(__file__).parent.parent / "fixtures"
OVERSIZED_BYTES = 256 * 2**20 + 1


@pytest.fixture
def tree(tmp_path):
    tree = tmp_path / "tree"
    (tree / "bin").mkdir(parents=True)
    (tree / "bin/tool").write_bytes(b"t" * 16384)
    (tree / "data").write_bytes(b"d" * 65536)
    return tree


@pytest.fixture
def image(tree):
    image = tree.parent / "image"
    subprocess.run(["mke2fs", "-q", "-t", "ext4", "-b", "4096", "-d", tree, image, "16M"],
                   env={"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}, check=True)
    return image


@pytest.fixture
def build(bootwarm, tree, tmp_path):
    """Builds tmp_path/list from a profile's text, by default for the tree."""
    def run(text, *args, **kwargs):
        source = () if "--image" in args else ("--root", tree)
        return bootwarm("build", "-", "-o", tmp_path / "list", *source, *args, input=text, **kwargs)
    return run


@pytest.fixture
def built(build, tmp_path):
    build(PROFILE)
    return tmp_path / "list"


def test_json_agrees_with_the_summary(bootwarm, build, image, tmp_path):
    summary = json.loads(build(PROFILE, "--image", image, "--json").stdout)
    shown = json.loads(bootwarm("show", tmp_path / "list", "--json").stdout)
    data = [extent for extent in shown["extents"] if extent["kind"] == "data"]
    metadata = [extent for extent in shown["extents"] if extent["kind"] == "metadata"]

    assert shown["version"] == 1 and shown["filesystems"][0]["type"] == "ext4"
    assert shown["totals"].items() <= summary.items()
    assert summary["files"] == 2 and summary["skipped_paths"] == 0
    assert summary["data_bytes"] == sum(extent["length"] for extent in data)
    assert summary["metadata_bytes"] == sum(extent["length"] for extent in metadata) > 0
    assert {extent["path"] for extent in data} == {"/bin/tool", "/data"}
    assert all(extent["physical"] > 0 and extent["first_use_ms"] is None for extent in data)
    assert {extent["serves"] for extent in metadata} <= {file["path"] for file in shown["files"]}


def test_a_source_tree_gives_no_addresses(bootwarm, built):
    shown = json.loads(bootwarm("show", built, "--json").stdout)
    assert shown["filesystems"][0]["unbound"] and shown["filesystems"][0]["uuid"] is None
    assert {extent["physical"] for extent in shown["extents"]} == {None}


def test_a_long_table_has_one_heading_and_every_extent(bootwarm, build, tree, tmp_path):
    # Offsets gain a digit just after the first piece of 10,000 rows.
    n_ranges, step_bytes = 10_250, 96 * 1024
    os.truncate(tree / "data", n_ranges * step_bytes)
    with open(tree / "data", "r+b") as file:
        for i in range(n_ranges):
            os.pwrite(file.fileno(), b"x", i * step_bytes)
    build("".join(f"/data\t{i * step_bytes}+4096\n" for i in range(n_ranges)))
    (tree / "data").unlink()
    heading, *rows = bootwarm("show", tmp_path / "list").stdout.split("\n\n")[1].splitlines()
    assert len(rows) == n_ranges
    assert {row.index("/data") for row in rows} == {heading.index("PATH")}


def test_export_and_build_give_the_same_bytes(bootwarm, build, image, tmp_path):
    build(PROFILE, "--image", image)
    first = (tmp_path / "list").read_bytes()
    bootwarm("export", tmp_path / "list", "-o", tmp_path / "profile")
    assert bootwarm("export", tmp_path / "list").stdout == (tmp_path / "profile").read_text()
    bootwarm("build", tmp_path / "profile", "--image", image, "-o", tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == first


def test_modes(bootwarm, build, tmp_path):
    build(PROFILE, umask=0o027)
    assert (tmp_path / "list").stat().st_mode & 0o777 == 0o640
    (tmp_path / "list").chmod(0o600)
    bootwarm("export", tmp_path / "list", "-o", tmp_path / "profile", umask=0)
    assert (tmp_path / "profile").stat().st_mode & 0o777 == 0o600


def test_show_refuses_every_damaged_list(bootwarm, build, tmp_path):
    build("/data\n")
    good = (tmp_path / "list").read_bytes()
    damaged = [good[:length] for length in range(len(good))]
    damaged += [good + b"\0", good + b"\n", good + good]
    damaged += [good[:i] + bytes([good[i] ^ 1 << i % 8]) + good[i + 1:] for i in range(len(good))]

    def refuse(index):
        path = tmp_path / f"damaged{index}"
        path.write_bytes(damaged[index])
        result = bootwarm("show", path, status=1)
        assert result.stdout == "" and f"cannot use {path}: " in result.stderr

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(refuse, range(len(damaged))))


def test_odd_names_stay_text(bootwarm, build, tree, tmp_path):
    names = {b"new\nline": r"new\x0aline", b"\x1b[2J": r"\x1b[2J", b"bad\xff": r"bad\xff",
             "é \"q\"".encode(): "é \"q\""}
    for name in names:
        (tree / os.fsdecode(name)).write_text("x")
    warnings = build("".join(f"/{name}\n" for name in names.values()) + "/gone\\x1b\n").stderr
    assert "skipped /gone\\x1b" in warnings

    text = bootwarm("show", tmp_path / "list").stdout
    assert len(text.split("\n\n")[1].splitlines()) == 1 + len(names)
    assert "\x1b" not in text and "/bad\\xff\n" in text and "/é \"q\"\n" in text

    extents = json.loads(bootwarm("show", tmp_path / "list", "--json").stdout)["extents"]
    assert {extent["path"]: extent.get("path_escaped") for extent in extents} == {
        "/new\nline": None, "/\x1b[2J": None, "/bad\\xff": True, "/é \"q\"": None}


def test_oversized_input_is_refused(bootwarm, tree, tmp_path):
    huge = tmp_path / "huge"
    huge.touch()
    os.truncate(huge, OVERSIZED_BYTES)
    assert "256" in bootwarm("show", huge, status=1).stderr
    result = bootwarm("build", huge, "--root", tree, "-o", tmp_path / "list", status=1)
    assert "limit for a profile" in result.stderr


def test_show_does_not_wait_for_a_fifo(bootwarm, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    assert "regular file" in bootwarm("show", tmp_path / "fifo", status=1).stderr


@pytest.mark.parametrize("text, fault", [
    ("", "empty"),
    ("# only a comment\n", "empty"),
    ("/gone\n", "nothing in the profile can be mapped"),
    ("/data\nrelative\n", "standard input:2: "),
])
def test_a_failed_build_keeps_the_old_list(build, built, image, text, fault):
    before = built.read_bytes()
    assert fault in build(text, "--image", image, status=1).stderr
    assert built.read_bytes() == before


def test_only_ten_skipped_paths_are_named(build):
    result = build(PROFILE + "".join(f"/gone{i}\n" for i in range(25)))
    assert result.stderr.count("/gone") == 10 and "15 more" in result.stderr
    assert result.stdout.count("\n") == 1 and "25 paths skipped" in result.stdout


def test_no_input_is_overwritten(bootwarm, built, image, tmp_path):
    profile = tmp_path / "profile"
    profile.write_text(PROFILE)
    (tmp_path / "alias").symlink_to(image)
    before = [path.read_bytes() for path in (profile, image, built)]
    for output in (profile, image, tmp_path / "alias"):
        result = bootwarm("build", profile, "--image", image, "-o", output, status=1)
        assert "another name" in result.stderr
    assert "another name" in bootwarm("export", built, "-o", built, status=1).stderr
    assert [path.read_bytes() for path in (profile, image, built)] == before


def test_a_list_given_as_a_profile_is_named(bootwarm, built, tree, tmp_path):
    result = bootwarm("build", built, "--root", tree, "-o", tmp_path / "other", status=1)
    assert "is a block list" in result.stderr


def test_progress_shows_only_on_a_terminal(build):
    assert build(PROFILE).stderr == ""
    terminal, line = pty.openpty()
    build(PROFILE, stderr=line)
    os.close(line)
    assert b"Mapping" in os.read(terminal, 4096)
    os.close(terminal)


def test_the_roots_list_is_the_default(bootwarm, built, tree):
    assert "no list at /var/lib/bootwarm" in bootwarm("show", "--root", tree, status=1).stderr
    (tree / "var/lib/bootwarm").mkdir(parents=True)
    built.rename(tree / "var/lib/bootwarm/boot.list")
    assert "/bin/tool" in bootwarm("export", "--root", tree).stdout


def test_replay_counts_what_it_read_and_skipped(bootwarm, built, tree):
    (tree / "data").unlink()
    result = json.loads(bootwarm("replay", built, "--root", tree, "--json").stdout)
    assert (result["files"], result["skipped_files"], result["data_bytes"]) == (1, 1, 16384)
    assert "1 file skipped" in bootwarm("replay", built, "--root", tree).stdout


@pytest.fixture
def sample_tree(tmp_path):
    """Has the file that the stored lists read, but as another inode."""
    (tmp_path / "sample/usr/bin").mkdir(parents=True)
    (tmp_path / "sample/usr/bin/sh").write_bytes(b"s" * 125640)
    return tmp_path / "sample"


@pytest.mark.parametrize("name", ["v1-optional-sections.list", "v1-optional-flags.list"])
@pytest.mark.parametrize("verb", ["show", "replay"])
def test_unknown_optional_features_change_nothing(bootwarm, sample_tree, name, verb):
    root = ("--root", sample_tree) if verb == "replay" else ()
    plain, extended = (json.loads(bootwarm(verb, FIXTURES / file, "--json", *root).stdout)
                       for file in ("v1.list", name))
    assert {**extended, "path": None} == {**plain, "path": None}
    assert plain.get("totals", plain)["data_bytes"] > 0


def test_an_unknown_required_feature_is_refused(bootwarm, sample_tree):
    result = bootwarm("replay", FIXTURES / "v1-required-flag.list", "--root", sample_tree, status=1)
    assert "it was written by a newer version of bootwarm" in result.stderr


def with_optional_features(plain):
    """Sets an optional flag in the header, and adds an optional section."""
    section = b"/./example/00ff\0"
    strings_bytes, profile_bytes = struct.unpack_from("<II", plain, 36)
    data = bytearray(plain[:-profile_bytes] + section + plain[-profile_bytes:])
    struct.pack_into("<III", data, 36, strings_bytes + len(section), profile_bytes, 1)
    struct.pack_into("<Q", data, 16, len(data))
    struct.pack_into("<I", data, 12, zlib.crc32(data[:12] + data[16:]))
    return data


def test_a_refresh_keeps_optional_features_only_if_nothing_is_stale(bootwarm, built, tree):
    extended, original = built.with_name("extended"), with_optional_features(built.read_bytes())
    extended.write_bytes(original)
    bootwarm("refresh", extended, "--root", tree)
    assert extended.read_bytes() == original

    (tree / "bin/tool").write_bytes(b"t" * 32768)
    for path in (built, extended):
        bootwarm("refresh", path, "--root", tree)
    assert extended.read_bytes() == built.read_bytes()
