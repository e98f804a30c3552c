"""A profile that was recorded on other builds of its files."""
import json

import pytest

KIB, MIB = 2**10, 2**20


@pytest.fixture
def listed(tmp_path, bootwarm):
    """The (offset, length) of each extent, for a file of this size and these fields."""
    def build(size, fields):
        with open(tmp_path / "program", "wb") as file:
            file.truncate(size)
        bootwarm("build", "-", "--root", tmp_path, "-o", tmp_path / "list",
                 input=f"/program\t{fields}\n")
        bootwarm("verify", tmp_path / "list", "--root", tmp_path)
        shown = json.loads(bootwarm("show", "--json", tmp_path / "list").stdout)
        return sorted((extent["offset"], extent["length"]) for extent in shown["extents"])

    return build


def test_ranges_are_exact_for_the_same_size_or_an_unknown_one(listed):
    for size in ("", f"size={8 * MIB}"):
        assert listed(8 * MIB, f"{MIB}+4096 {size}") == [(MIB, 4096)]


def test_ranges_widen_by_what_the_file_has_grown(listed):
    assert listed(8 * MIB + 64 * KIB, f"{MIB}+4096,{MIB + 8192}+4096 size={8 * MIB}") == [
        (MIB - 32 * KIB, (32 + 12 + 32 + 64) * KIB)]


def test_a_small_file_of_another_size_is_read_whole(listed):
    assert listed(64 * KIB, "0+4096,32768+4096 size=60000") == [(0, 64 * KIB)]


def test_the_size_is_exported_again(listed, bootwarm, tmp_path):
    listed(MIB, "0+4096 size=5 at=7")
    assert "/program\t0+4096\tsize=5\tat=7\n" in bootwarm("export", tmp_path / "list").stdout


@pytest.mark.parametrize("field", ["size=", "size=4k", "size=-1", f"size={2**64}"])
def test_a_bad_size_is_named(bootwarm, tmp_path, field):
    refusal = bootwarm("build", "-", "--root", tmp_path, "-o", tmp_path / "list",
                       input=f"\n/program\t0+1 {field}\n", status=1)
    assert "standard input:2:" in refusal.stderr and field in refusal.stderr
