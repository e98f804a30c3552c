"""Images of whole disks: finding the root, and mapping it as if it were bare."""
import json
import os
import shutil

import pytest

from ext_images import Image, disk_of
from signatures import CLOSED, verity_tree

ROOT_TYPE = "type=4f68bce3-e8cd-4db1-96e7-fbcaf984b709"
PARTUUID = "0a0b0c0d-0000-4000-8000-000000000001"
CONTENTS = {
    "root": ["etc/fstab", "usr/bin/program"],
    "newer": ["etc/fstab", "usr/aaa", "usr/bin/program"],
    "boot": ["vmlinuz"],
    "data": ["etc/settings"],
}


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    """Bare file systems by their labels. "blank" holds none."""
    work = tmp_path_factory.mktemp("parts")
    for label, paths in CONTENTS.items():
        for path in (work / f"{label}-tree" / path for path in paths):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(b"x" * 9000)
        Image.make(work / label, work / f"{label}-tree", f"-t ext4 -L {label}", "2M")
    (work / "blank").write_bytes(bytes(2**20))
    (work / "hashes").write_bytes(verity_tree(2 << 20))
    for name, contents in CLOSED.items():
        (work / name).write_bytes(contents)
    return work


@pytest.fixture
def disk(parts, tmp_path):
    """disk("gpt", "boot", "root,name=a"): each partition's contents, and its fields for sfdisk."""
    def make(table, *partitions):
        return disk_of(tmp_path / "disk", table,
                       [(parts / text.partition(",")[0], text.partition(",")[2])
                        for text in partitions])
    return make


@pytest.fixture
def build(bootwarm, tmp_path):
    """The list's bytes, or the message of a refusal."""
    def run(image, *options, status=0):
        result = bootwarm("build", "-", "-o", tmp_path / "list", "--image", image, *options,
                          input="/usr/bin/program\n", status=status)
        return result.stderr if status else (tmp_path / "list").read_bytes()
    return run


@pytest.mark.parametrize("table, partitions", [
    ("dos", ["root"]),
    ("dos", ["boot", "data", "root", "blank"]),
    ("gpt", ["data", "blank", "root", "boot"]),
    ("gpt", ["newer", f"root,{ROOT_TYPE}"]),
    ("gpt", [f"blank,{ROOT_TYPE}", f"root,{ROOT_TYPE}"]),
    ("gpt", ["boot", "hashes", "root"]),
    ("gpt", ["boot", "root", "LUKS"]),
    ("dos", ["f2fs", "root"]),
    ("gpt-4k", ["boot", "root"]),
    ("dos-logical", ["boot", "root"]),
])
def test_the_root_is_found_and_gives_the_bare_list(table, partitions, disk, build, parts):
    image = disk(table, *partitions)
    before = image.read_bytes()
    assert build(image) == build(parts / "root")
    assert image.read_bytes() == before


def test_the_partition_that_was_found_is_named(disk, bootwarm, parts, tmp_path):
    def build(image, *options, path="/usr/bin/program", status=0):
        return bootwarm("build", "-", "-o", tmp_path / "list", "--image", image, *options,
                        input=path, status=status)

    image = disk("gpt", "boot", "root")
    assert "list for partition 2: 1 file" in build(image).stdout
    assert json.loads(build(image, "--json").stdout)["partition"] == 2
    assert json.loads(build(parts / "root", "--json").stdout)["partition"] is None
    refusal = build(image, path="/vmlinuz", status=1).stderr
    assert "in partition 2 of" in refusal and "give --partition" in refusal


@pytest.mark.parametrize("name", CLOSED)
def test_a_root_that_only_a_kernel_reads_is_sent_to_its_tree(name, disk, build, parts):
    for image, where in ((parts / name, ""), (disk("gpt", "boot", name), "partition 2: ")):
        message = build(image, status=1)
        assert f"{image}: {where}it holds " in message and f" {name}" in message
        assert message.endswith("source tree with --root DIR\n")


def test_a_marked_root_is_not_passed_over_for_a_readable_one(disk, build):
    assert "partition 2: it holds a LUKS" in build(disk("gpt", "root", f"LUKS,{ROOT_TYPE}"),
                                                   status=1)


def test_an_appended_hash_tree_changes_nothing(build, parts, tmp_path):
    (tmp_path / "hashed").write_bytes((parts / "root").read_bytes() + verity_tree(2 << 20))
    assert build(tmp_path / "hashed") == build(parts / "root")


def test_two_slots_are_listed_with_the_option_that_chooses(disk, build, tmp_path):
    message = build(disk("gpt", "boot", 'root,name="slot\\x1b[2Ja"', "newer"), status=1)
    assert "give --partition one of: 2 (ext4, slot\\x1b[2Ja), 3 (ext4, newer)\n" in message
    assert not (tmp_path / "list").exists()


@pytest.mark.parametrize("choice", ["2", "slot b", "newer", PARTUUID.upper()])
def test_a_partition_is_chosen_by_any_of_its_names(choice, disk, build, parts):
    image = disk("gpt", f'root,{ROOT_TYPE},name="2"', f'newer,name="slot b",uuid={PARTUUID}')
    assert build(image, "--partition", choice) == build(parts / "newer") != build(image)


@pytest.mark.parametrize("choice, cause", [
    ("7", "no such partition; give --partition one of: 1 (ext4, a), 2 (no file system), 3"),
    ("2", "partition 2: it holds no ext2"),
    ("a", "several partitions; give --partition one of: 1 (ext4, a), 3 (ext4, a)"),
])
def test_a_wrong_choice_is_refused(choice, cause, disk, build):
    image = disk("gpt", "root,name=a", "blank", "newer,name=a")
    assert cause in build(image, "--partition", choice, status=1)


def test_a_bare_file_system_has_no_partition_to_choose(build, parts):
    assert "no partition table" in build(parts / "root", "--partition", "1", status=1)


def test_a_long_list_of_candidates_ends_between_two(disk, build):
    message = build(disk("gpt", *[f"root,name={'é' * 36}"] * 8), status=1)
    assert message.endswith(f"(ext4, {'é' * 36}), ...\n")


@pytest.mark.parametrize("table", ["dos", "gpt"])
def test_a_disk_that_has_lost_its_end_is_refused(table, disk, build):
    image = disk(table, "boot", "root")
    os.truncate(image, 4 << 20)
    assert "cut short" in build(image, status=1)


def test_a_boot_sector_in_a_bare_file_system_is_no_table(disk, build, parts, tmp_path):
    image = shutil.copy(parts / "root", tmp_path / "bootable")
    with open(image, "r+b") as file:
        file.write(disk("dos", "blank").read_bytes()[:512])
    assert build(image) == build(parts / "root")


def test_verify_and_refresh_follow_the_chosen_slot(disk, build, bootwarm, tmp_path):
    image = disk("dos", "root", "newer")
    build(image, "--partition", "1")

    def run(verb, slot, status=0):
        bootwarm(verb, tmp_path / "list", "--image", image, "--partition", slot, status=status)

    run("verify", "1")
    run("verify", "2", status=3)
    run("refresh", "2")
    run("verify", "2")
