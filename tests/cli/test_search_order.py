"""Which list a root would boot with, when its vendor ships one for each image."""
import json

import pytest


@pytest.fixture
def root(tmp_path, bootwarm):
    (tmp_path / "usr/lib/bootwarm").mkdir(parents=True)
    (tmp_path / "etc").mkdir()
    (tmp_path / "data").write_text("data")
    for name in ("boot", "boot-2.1"):
        bootwarm("build", "-", "--root", tmp_path, "-o", tmp_path / f"usr/lib/bootwarm/{name}.list",
                 input="/data\n")
    return tmp_path


def chosen(bootwarm, root):
    return json.loads(bootwarm("replay", "--root", root, "--json").stdout)["path"]


@pytest.mark.parametrize("release, name", [
    (b"IMAGE_VERSION=2.1\n", "boot-2.1"),
    (b'\xef\xbb\xbfID=x\r\n\r\n IMAGE_VERSION="2.1" \r\n', "boot-2.1"),
    (b"IMAGE_VERSION=1\nIMAGE_VERSION='2.1'", "boot-2.1"),
    (b"IMAGE_VERSION=2.2\n", "boot"),
    (b"#IMAGE_VERSION=2.1\nVERSION=2.1\n", "boot"),
    (b"IMAGE_VERSION=x/../boot-2.1\n", "boot"),
    (b"IMAGE_VERSION=" + b"2" * 500, "boot"),
])
def test_the_image_version_picks_the_vendors_list(bootwarm, root, release, name):
    (root / "usr/lib/os-release").write_bytes(release)
    assert chosen(bootwarm, root) == f"/usr/lib/bootwarm/{name}.list"


def test_a_refreshed_vendor_list_becomes_the_own_list(bootwarm, root):
    (root / "etc/os-release").write_text("IMAGE_VERSION=2.1\n")
    shipped = (root / "usr/lib/bootwarm/boot-2.1.list").read_bytes()
    (root / "data").write_text("other data")
    bootwarm("refresh", "--root", root)
    assert chosen(bootwarm, root) == "/var/lib/bootwarm/boot.list"
    assert (root / "usr/lib/bootwarm/boot-2.1.list").read_bytes() == shipped
