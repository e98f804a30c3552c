"""A root with a read-only bind of /usr and other binds, from `enable` to `disable`."""

import json
from types import SimpleNamespace

import pytest

from probes import (DROP_CACHES, WAIT_FOR_REPLAY, blocks_read, listed_blocks, replayer_reads,
                    rerun_replayer, resident_pages, status, with_options)
from vm.cycle import finish_refresh
from vm.measures import share_prefetched
from vm.packaged import FreshGuest
from vm.product import staged_product

MIB = 2**20
# As under OSTree, /usr is bound before the replayer starts. The real root makes the other binds.
MODULE = "/usr/lib/dracut/modules.d/49bind-usr"
BIND_USR = {
    "/etc/dracut.conf.d/bind-usr.conf": 'add_dracutmodules+=" bind-usr "\n',
    f"{MODULE}/module-setup.sh": """install() {
    inst_simple "$moddir/bind-usr.service" "$systemdsystemunitdir/bind-usr.service"
    $SYSTEMCTL -q --root "$initdir" add-wants initrd-root-fs.target bind-usr.service
}
""",
    f"{MODULE}/bind-usr.service": """[Unit]
DefaultDependencies=no
After=sysroot.mount
Before=bootwarm-replay.service initrd-root-fs.target
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=mount --bind -o ro /sysroot/usr /sysroot/usr
""",
}
FSTAB = """/dev/sda / ext4 errors=remount-ro 0 1
/opt /opt none bind 0 0
/data/app /srv/app none bind 0 0
/data/private /srv/private none bind 0 0
/data/state /srv/state none bind 0 0
"""
SETTINGS = "state = /srv/state/bootwarm\nexclude = /srv/private\n"
DATA = ("/opt/used", "/data/app/used", "/data/app/spare", "/data/private/used")
# Reads of one page, since the kernel may give no event for the first pages of a longer one.
READER = """[Service]
Type=oneshot
ExecStart=dd bs=4k if=/opt/used
ExecStart=dd bs=4k if=/srv/app/used
ExecStart=dd bs=4k if=/srv/private/used
StandardOutput=null
"""
USR_OPTIONS = "findmnt --noheadings --output FSROOT,VFS-OPTIONS --mountpoint /usr"


def install(guest):
    """As `make install` does: the staged product, less what `enable` added to it."""
    guest.put_tree(staged_product(guest.recipe))
    for path in staged_product(guest.recipe).glob("etc/[ds]*/**/*bootwarm*"):
        if "dpkg" not in path.parts:
            guest.remove(f"/{path.relative_to(staged_product(guest.recipe))}")


def data_extents(boot):
    return [extent for extent in json.loads(boot.check("bootwarm show --json"))["extents"]
            if extent["kind"] == "data"]


def try_on_the_running_system(boot, seen):
    """Here every bind is present when the list is mapped and replayed."""
    boot.check(f"{DROP_CACHES}; bootwarm replay")
    seen.resident = {path: resident_pages(boot, path) for path in DATA}

    boot.check("head -c 2M /dev/zero >/opt/new; mv /opt/new /opt/used\n"
               "truncate -s 8K /srv/app/used")
    seen.stale = {entry["path"]: entry["cause"] for entry in
                  json.loads(boot.run("bootwarm verify --json").stdout)["stale"]}
    seen.verify_after_refresh = boot.run("bootwarm refresh >&2; bootwarm verify").stdout

    boot.check("echo /srv/app/spare | bootwarm build - -o /run/alias.list")
    seen.alias = json.loads(boot.check("bootwarm show --json /run/alias.list"))

    # With its source covered, a folder can be reached only once it is bound.
    boot.check("""mount -t tmpfs none /data
        echo /srv/app/spare | bootwarm build - -o /opt/hidden.list
        umount /data /srv/app; """ + DROP_CACHES)
    rerun_replayer(boot, with_options(
        "rd.bootwarm.list=/opt/hidden.list rd.bootwarm.watch=0"))
    seen.before_bind = resident_pages(boot, "/data/app/spare")
    boot.check("nsenter --mount --target $(pgrep -x bootwarm-replay) "
               f"mount --bind /data/app /srv/app; {WAIT_FOR_REPLAY}")
    seen.after_bind = resident_pages(boot, "/data/app/spare")

    boot.check("mkdir -p /var/lib/bootwarm; cp /opt/hidden.list /var/lib/bootwarm/boot.list")
    seen.default_list = json.loads(boot.check(
        "unshare --mount sh -ec 'mount --bind /var /var; mount --bind /dev/null /etc/bootwarm.conf;"
        "bootwarm status --json'"))["list"]


@pytest.fixture(scope="module")
def life():
    """Four boots: to enable, recorded, prefetched and disabled, and cold."""
    seen = SimpleNamespace()
    with FreshGuest("dracut") as guest:
        install(guest)
        for path in DATA:
            guest.put(path, b"x" * (4096 if "private" in path else MIB))
        for path, text in {"/etc/fstab": FSTAB, "/etc/bootwarm.conf": SETTINGS,
                           "/data/state/keep": "", **BIND_USR,
                           "/etc/systemd/system/reader.service": READER}.items():
            guest.put(path, text)
        guest.symlink("/etc/systemd/system/guest-ready.service.requires/reader.service",
                      "../reader.service")
        guest.put("/etc/systemd/system/guest-ready.service.d/reader.conf",
                  "[Unit]\nAfter=reader.service\n")

        with guest.boot(model="instant", observe=False) as boot:
            boot.wait_ready().check("mount --bind -o ro /usr /usr")
            seen.before = status(boot)
            boot.check("bootwarm enable")
            seen.enabled = boot.run("bootwarm status --check")
        with guest.boot() as boot:
            boot.wait_ready().check("bootwarm done --wait")
            seen.recorded = status(boot)
        with guest.boot() as seen.warm:
            seen.status = status(finish_refresh(seen.warm))
            seen.usr = seen.warm.check(USR_OPTIONS)
            seen.extents = data_extents(seen.warm)
            try_on_the_running_system(seen.warm, seen)
            seen.warm.check("head -c 1M /dev/zero | tee /opt/used >/data/app/used; "
                            "bootwarm disable")
        seen.left = guest.in_initramfs("*bootwarm*")
        with guest.boot() as seen.cold:
            seen.state = seen.cold.wait_ready().run("systemctl is-system-running --wait").stdout
            seen.usr_at_last = seen.cold.check(USR_OPTIONS)
    print(seen.status["measured"])
    return seen


def test_enable_works_with_usr_read_only(life):
    assert life.usr.split()[0] == "/usr" and life.usr.split()[1].startswith("ro,")
    assert not life.before["enabled"]
    assert life.enabled.status == 0 and "will be recorded" in life.enabled.stdout


def test_the_boot_is_prefetched(life):
    share = share_prefetched(life.cold, life.warm)
    cold, warm = life.cold.figures(), life.warm.figures()
    print(f"share prefetched {share:.1%}; cold: {cold}; prefetched: {warm}")
    assert share >= 0.9 and warm.disk_seconds < 0.5 * cold.disk_seconds
    assert life.recorded["recording"]["unnamed_files"] == 0
    assert life.status["boot"]["skipped_files"] < 10 and life.status["healthy"]


def test_files_behind_later_binds_are_read_by_the_replayer(life):
    paths = {extent["path"] for extent in life.extents}
    assert paths & set(DATA) == {"/opt/used", "/data/app/used"}
    assert not [path for path in paths if path.startswith(("/srv/", "/data/state"))]
    bound = listed_blocks(extent for extent in life.extents if extent["path"] in DATA)
    assert len(bound) == 512 and bound <= blocks_read(replayer_reads(life.warm))


def test_present_binds_are_replayed_verified_and_refreshed(life):
    assert list(life.resident.values()) == [256, 256, 0, 0]
    assert (life.stale["/opt/used"], life.stale["/data/app/used"]) == ("replaced", "cut-short")
    assert "/used" not in life.verify_after_refresh
    assert {extent.get("path") for extent in life.alias["extents"]} == {None, "/data/app/spare"}


def test_a_bind_with_a_hidden_source_is_read_when_it_appears(life):
    assert (life.before_bind, life.after_bind) == (0, 256)


def test_state_folders_behind_binds_are_found(life):
    assert life.status["boot"]["list"] == "/data/state/bootwarm/boot.list"
    assert life.status["list"]["path"] == life.status["boot"]["list"]
    assert life.default_list["path"] == "/var/lib/bootwarm/boot.list"


def test_disable_leaves_it_booting(life):
    assert (life.left, life.state, life.usr_at_last) == ({}, "running\n", life.usr)
