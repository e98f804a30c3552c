"""The commands of docs/fixed-images.md, from the recording to the shipped image's first boot."""

import json
import os
import re

from probes import WAIT_FOR_REPLAY, replayer_bytes
from vm.appliance import source_tree
from vm.erofs_tools import erofs_tools
from vm.host import SOURCE, build_dir, run, run_as_root
from vm.sealed import bootwarm, make_read_only, sealed_guest

BLOCKS = re.findall(r"^```sh( on-the-unit)?\n(.*?)^```",
                    (SOURCE / "docs/fixed-images.md").read_text(), re.MULTILINE | re.DOTALL)


def test_walk_through():
    with source_tree(product=True) as tree:
        make_read_only(tree)
        work = tree.parent / "repository"
        run("git", "init", work)
        for setting in (("user.name", "test"), ("user.email", "test@example.invalid")):
            run("git", "-C", work, "config", *setting)
        run_as_root("mv", tree, work / "rootfs")
        try:
            boots = follow_the_page(work)
            on_erofs = [first_boot(work / name) for name in ("plain.erofs", "root.erofs")]
            listed = run("cpio", "--list", input=(work / "list.cpio").read_bytes()).stdout
        finally:
            run_as_root("rm", "-rf", work)

    (_, _), (shipped, status) = boots
    assert b"usr/lib/bootwarm/boot.list" in listed
    assert "/usr/lib/bootwarm/boot.list" in status
    for boot in (shipped, *(boot for boot, _ in on_erofs)):
        assert not [request for request in boot.requests if request.kind == "write"]
        assert replayer_bytes(boot) > 3 * boot.bytes_read_by_others()
    for boot, simulated in on_erofs:
        print(f"erofs: replayed {replayer_bytes(boot)} bytes, simulated {simulated}")
        assert 0.8 < simulated / replayer_bytes(boot) < 1.25


def first_boot(image):
    """The boot, and the bytes that `simulate` expects its replay to read."""
    with sealed_guest(image) as guest, guest.boot() as boot:
        boot.wait_ready().check(WAIT_FOR_REPLAY)
    replayed = json.loads(bootwarm("simulate", "--json", "--image", image).stdout)["replayed"]
    return boot, replayed["bytes"] - replayed["boot"]["bytes"]


def follow_the_page(work):
    """Returns each boot of a unit, with what its commands printed."""
    images, boots = ["trial.squashfs", "root.squashfs"], []
    path = f"{build_dir()}:{erofs_tools()}:{os.defpath}:/usr/sbin"
    for on_the_unit, commands in BLOCKS:
        if not on_the_unit:
            # As root only because the guest's files are root's.
            run_as_root("env", f"--chdir={work}", f"PATH={path}", "sh", "-ec", commands)
            continue
        with sealed_guest(work / images.pop(0)) as guest, guest.boot() as boot:
            boots.append((boot, boot.wait_ready().check(f"{WAIT_FOR_REPLAY}\n{commands}")))
            if images:
                (work / "boot.profile").write_text(boot.check("cat /run/boot.profile"))
    return boots
