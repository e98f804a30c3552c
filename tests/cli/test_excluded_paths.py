"""build, verify and refresh agree on which names a tree's list holds."""
import json

import pytest

VENDOR_LIST = "usr/lib/bootwarm/boot.list"
MODULE = "/usr/lib/modules/{}/ext4.ko"


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "root"
    for path in ("/usr/bin/a", "/usr/bin/b", "/usr/lib/libx.so.1.0", "/srv/d/diary", "/home/doc",
                 "/etc/fstab", MODULE.format("6.2")):
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        (root / path[1:]).write_text("#\n")
    (root / "bin").symlink_to("usr/bin")
    (root / VENDOR_LIST).parent.mkdir()
    return root


@pytest.fixture
def listed(root):
    return root / VENDOR_LIST


@pytest.fixture
def build(bootwarm, root, listed):
    return lambda *paths, status=0: bootwarm("build", "-", "--root", root, "-o", listed, "--json",
                                             input="\n".join(paths), status=status, umask=0o022)


def exclude(root, value):
    (root / "etc/bootwarm.conf").write_text(f"exclude = {value}\n")


def test_a_folder_that_moved_into_an_excluded_one_is_dropped(bootwarm, build, root, listed):
    build("/usr/bin/a", "/usr/bin/b", "/srv/d/diary")
    (root / "srv/d").rename(root / "home/private")
    (root / "srv/d").symlink_to("/home/private")
    exclude(root, "/home")
    bootwarm("refresh", listed, "--root", root)
    assert b"private" not in listed.read_bytes() and b"diary" not in listed.read_bytes()
    bootwarm("verify", listed, "--root", root)


def test_a_file_that_is_listed_through_a_link_is_dropped(bootwarm, build, root, listed):
    build("/bin/a", "/bin/b")
    exclude(root, "/usr/bin/a")
    assert "/usr/bin/a\texcluded" in bootwarm("verify", listed, "--root", root, status=3).stdout
    bootwarm("refresh", listed, "--root", root)
    assert b"bin/a" not in listed.read_bytes() and b"bin/b" in listed.read_bytes()
    bootwarm("verify", listed, "--root", root)


def test_build_leaves_out_what_verify_would_reject(bootwarm, build, root, listed):
    exclude(root, "/home /usr/bin/a /usr/lib/libx.so.1.0")
    result = build("/bin/a", "/bin/b", "/home/doc", "/usr/lib/libx.so.0.9")
    assert "left out 2 paths" in result.stderr and json.loads(result.stdout)["excluded_paths"] == 2
    assert not [name for name in (b"bin/a", b"home", b"libx") if name in listed.read_bytes()]
    bootwarm("verify", "--root", root)
    assert "cover all of the profile" in build("/home/doc", status=1).stderr


def test_refresh_says_that_an_exclude_covers_everything(bootwarm, build, root, listed):
    build("/bin/a")
    exclude(root, "/usr/bin")
    said = bootwarm("refresh", listed, "--root", root, status=1).stderr
    assert "exclude settings leave no data" in said and "delete it" in said


@pytest.mark.parametrize("path", ["/usr/lib/libx.so.0.9", MODULE.format("6.1")])
def test_a_followed_rename_is_not_skipped(build, path):
    result = build(path)
    summary = json.loads(result.stdout)
    assert (summary["files"], summary["skipped_paths"]) == (1, 0)
    assert f"in the place of {path}" in result.stderr and "skipped" not in result.stderr


def test_a_profile_of_which_nothing_is_found_is_refused(build):
    assert "nothing in the profile" in build("/usr/lib/liby.so.1", status=1).stderr
