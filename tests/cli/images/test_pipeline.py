"""What a build pipeline relies on: the same bytes anywhere, merged profiles, and no privilege."""
import itertools
import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from ext_images import Image
from test_packed import pack

FILES = ["etc/fstab", "usr/bin/program", "usr/lib/library"]
PROFILES = [
    "/usr/bin/program\t0+8192\tat=900\n/etc/fstab\tat=40\n",
    "/usr/bin/program\t4096+8192\tat=100\n/etc/fstab\tat=700\n/usr/lib/library\n",
    "/bin/program\t8192+4096\tat=50\n/usr/lib/library\tat=300\n/usr/lib\tat=20\n",
]
NOBODY = 65534


def write_tree(root, files=FILES):
    for path in files:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(b"x" * 20000)
    (root / "bin").symlink_to("usr/bin")
    return root


def source_of(kind, tree, image):
    if kind == "tree":
        return "--root", tree
    return "--image", Image.make(image, tree).path if kind == "ext4" else pack(kind, tree, image)


@pytest.fixture
def build(bootwarm, tmp_path):
    def run(*source, profiles=PROFILES, **options):
        for number, text in enumerate(profiles):
            (tmp_path / f"profile{number}").write_text(text)
        bootwarm("build", *(tmp_path / f"profile{number}" for number in range(len(profiles))),
                 *source, "-o", tmp_path / "list", **options)
        return (tmp_path / "list").read_bytes()
    return run


@pytest.mark.parametrize("kind", ["tree", "ext4", "erofs-plain", "squashfs-gzip"])
def test_nothing_around_the_inputs_changes_a_list(kind, build, tmp_path):
    option, path = source_of(kind, write_tree(tmp_path / "tree"), tmp_path / "image")
    first = build(option, path)
    (tmp_path / "elsewhere").mkdir()
    os.utime(path.rename(tmp_path / "elsewhere/renamed"), (1, 1))
    assert first == build(option, "renamed", cwd=tmp_path / "elsewhere", umask=0o077,
                          env={"TZ": "Pacific/Apia", "LC_ALL": "C.UTF-8"})


def test_an_unbound_list_knows_only_names_kinds_and_sizes(build, tmp_path):
    other = write_tree(tmp_path / "other", [*(f"usr/lib/{n:0200}" for n in range(50)),
                                            *reversed(FILES)])
    for path in other.rglob("*"):
        os.utime(path, (5, 7), follow_symlinks=False)
    (other / FILES[0]).chmod(0o600)
    assert build("--root", other) == build("--root", write_tree(tmp_path / "tree"))


def test_a_tree_on_a_mount_point_is_unbound_on_request(bootwarm, tmp_path):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        name = Path(folder).name
        write_tree(Path(folder))
        write_tree(tmp_path / name)

        def build(*source):
            result = bootwarm("build", "-", "-o", tmp_path / "list", "--root", *source,
                              input=f"/{name}/bin/program")
            return result.stdout, (tmp_path / "list").read_bytes()

        assert "If that is a source tree, give --unbound" in build("/dev/shm")[0]
        assert build("/dev/shm", "--unbound") == build(tmp_path)


def test_profiles_merge_to_the_earliest_use_in_any_order(build, bootwarm, tmp_path):
    tree = write_tree(tmp_path / "tree")
    assert len({build("--root", tree, profiles=order)
                for order in itertools.permutations(PROFILES)}) == 1
    extents = json.loads(bootwarm("show", "--json", tmp_path / "list").stdout)["extents"]
    assert {(each["path"], each["offset"]): each["first_use_ms"] for each in extents} == {
        ("/etc/fstab", 0): 40, ("/usr/lib/library", 0): 300,
        ("/usr/bin/program", 0): 900, ("/usr/bin/program", 4096): 50}


def test_paths_that_profiles_share_count_once_against_the_limit(build, tmp_path):
    tree = write_tree(tmp_path / "tree")
    assert build("--root", tree, profiles=["/bin/program\n" * 260_000] * 4) == \
        build("--root", tree, profiles=["/bin/program\n"])


def test_a_fault_names_its_own_file_and_line(bootwarm, tmp_path):
    (tmp_path / "good").write_text(PROFILES[0])
    (tmp_path / "typed").write_bytes(b"# mine\r\n\r\n/etc/fstab\tat=soon\r\n")
    result = bootwarm("build", "good", "typed", "--root", write_tree(tmp_path / "tree"), "-o",
                      "list", cwd=tmp_path, status=1)
    assert result.stderr.startswith('bootwarm: typed:3: "at=soon" is not of the form')


@pytest.mark.parametrize("kind", ["tree", "ext4", "erofs-plain", "squashfs-gzip"])
def test_no_privilege_is_needed(kind, bootwarm, tmp_path):
    """root gives up every capability, and the sources belong to someone else."""
    source = source_of(kind, write_tree(tmp_path / "tree"), tmp_path / "image")
    arguments = ["build", "-", *source, *(["--embed"] if kind == "ext4" else []), "-o"]
    wrapper = ()
    if kind == "ext4":
        shutil.copy(source[1], tmp_path / "unwritten")
    bootwarm(*arguments, tmp_path / "first", input=PROFILES[1])
    if kind == "ext4":
        (tmp_path / "unwritten").rename(source[1]).chmod(0o666)
    if os.geteuid() == 0:
        wrapper = ("setpriv", "--bounding-set=-all", "--inh-caps=-all")
        for path in (source[1], *(tmp_path / "tree").rglob("*")):
            os.chown(path, NOBODY, NOBODY, follow_symlinks=False)
    bootwarm(*arguments, tmp_path / "second", input=PROFILES[1], wrapper=wrapper)
    assert (tmp_path / "second").read_bytes() == (tmp_path / "first").read_bytes()
