"""The RPM's life in a Debian 13 guest with SELinux enforcing. Run with -s for the figures."""

import json
import re
from types import SimpleNamespace

import pytest

from probes import blocks_read, lasting_blocks, replayer_reads, status
from vm.cycle import finish_refresh, finish_recording
from vm.measures import share_prefetched
from vm.rootfs import root_tree
from vm.rpms import NO_DEPENDENCIES, bootwarm_package, package_of_nginx
from vm.selinux import RECIPE, EnforcingGuest

REPLAYER = "/usr/lib64/bootwarm/bootwarm-replay"
NGINX = "/usr/sbin/nginx"
# systemd cuts the name of a process that it is still setting up.
OURS = re.compile(r'bootwarm|comm="\(?ootwarm|comm="@')


@pytest.fixture(scope="module")
def packages():
    return SimpleNamespace(glibc=bootwarm_package(), musl=bootwarm_package("--with musl"),
                           other=package_of_nginx(root_tree(RECIPE) / NGINX[1:]))


def come_up(boot):
    assert boot.wait_ready().check("getenforce") == "Enforcing\n"
    return boot


def as_from_terminal(boot, command):
    """Through a pipe, since a confined program may not write to the agent's files."""
    return boot.check(f'failed=0; output=$({command} 2>&1) || failed=$?; echo "$output"; '
                      "exit $failed")


def rpm(boot, arguments):
    """Debian's policy has no domain for scriptlets, so with its SELinux plugin rpm runs none."""
    return as_from_terminal(boot, f"rpm {NO_DEPENDENCIES} --noplugins {arguments}")


def first_block_of_nginx(boot):
    """Where the list has it, if at all, and where the file system has it."""
    extents = json.loads(boot.check("bootwarm show --json"))["extents"]
    listed = [extent["physical"] // 4096 for extent in extents
              if extent.get("path") == NGINX and extent["offset"] == 0]
    real = re.findall(r"^ +0: +0\.\. *\d+: +(\d+)\.\.", boot.run(f"filefrag -sv {NGINX}").stdout,
                      re.MULTILINE)
    return listed, list(map(int, real))


def install(guest, seen, packages):
    guest.put("/root/glibc.rpm", packages.glibc.archive)
    guest.put("/root/musl.rpm", packages.musl.archive)
    guest.put("/root/other.rpm", packages.other)
    with guest.boot(model="instant", observe=False) as boot:
        as_from_terminal(come_up(boot), "restorecon -R /root")
        # With the plugin, which labels the files. A first install needs no scriptlet.
        as_from_terminal(boot, f"rpm {NO_DEPENDENCIES} --install /root/glibc.rpm")
        seen.installed = status(boot)
        seen.files = as_from_terminal(boot, "rpm --query --list bootwarm").split()
        as_from_terminal(boot, "bootwarm enable")
    seen.images = {"glibc": guest.in_initramfs("*bootwarm*")}


def record(guest, seen, _):
    with guest.boot(model="instant", observe=False) as boot:
        finish_recording(come_up(boot))
    seen.listed = lasting_blocks(guest)


def prefetch_and_update(guest, seen, _):
    with guest.boot() as boot:
        finish_refresh(come_up(boot))
        seen.prefetched, seen.statuses = {"glibc": boot}, {"glibc": status(boot)}
        seen.before_update = first_block_of_nginx(boot)
        seen.update_log = rpm(boot, "--install /root/other.rpm")
        seen.after_update = first_block_of_nginx(boot)
        rpm(boot, "--reinstall /root/musl.rpm")
    seen.images["musl"] = guest.in_initramfs("*bootwarm*")


def prefetch_and_erase(guest, seen, _):
    with guest.boot() as boot:
        finish_refresh(come_up(boot))
        seen.prefetched["musl"], seen.statuses["musl"] = boot, status(boot)
        boot.check(f"cp -a {NGINX} /root/nginx")
        rpm(boot, "--erase other")
        seen.after_erase = first_block_of_nginx(boot)
        boot.check(f"mv /root/nginx {NGINX}")
        # This runs `bootwarm disable`.
        rpm(boot, "--erase bootwarm")
    seen.images["erased"] = guest.in_initramfs("*bootwarm*")


def boot_cold(guest, seen, _):
    with guest.boot() as seen.cold:
        seen.left = come_up(seen.cold).check("find /etc /usr /run -iname '*bootwarm*'")
        seen.state = seen.cold.run("systemctl is-system-running --wait").stdout
        # The policy forbids this, which shows that a denial would be seen.
        seen.cold.run("runcon -r system_r -t syslogd_t cat /dev/null")
    seen.denials = guest.denials()


STEPS = (install, record, prefetch_and_update, prefetch_and_erase, boot_cold)


@pytest.fixture(scope="module")
def life(packages):
    seen = SimpleNamespace()
    with EnforcingGuest() as guest:
        for step in STEPS:
            step(guest, seen, packages)
    return seen


def test_it_installs_switched_off_and_with_no_hook_of_debians(life):
    assert not life.installed["enabled"]
    assert REPLAYER in life.files and "/usr/lib/kernel/install.d/95-bootwarm.install" in life.files
    assert [path for path in life.files if path.startswith("/etc") or "initramfs" in path] == []


@pytest.mark.parametrize("libc", ["glibc", "musl"])
def test_the_replayer_of_each_c_library_prefetches_a_boot(life, packages, libc):
    replayer, warm = getattr(packages, libc).replayer, life.prefetched[libc]
    assert life.images[libc][REPLAYER] == replayer
    assert (b"GLIBC_TUNABLES" in replayer) == (libc == "glibc") and len(replayer) > 64 * 1024

    share, before, after = share_prefetched(life.cold, warm), life.cold.figures(), warm.figures()
    print(f"\n{libc}: {len(replayer) // 1024} KiB, share {share:.1%}, disk time "
          f"{after.disk_seconds:.2f} s against {before.disk_seconds:.2f} s, "
          f"{after.seeks} seeks against {before.seeks}")
    assert share >= 0.90 and after.seeks <= 0.75 * before.seeks
    assert len(life.listed & blocks_read(replayer_reads(warm))) >= 0.95 * len(life.listed)
    assert life.statuses[libc]["boot"]["state"] == "finished"
    assert life.statuses[libc]["measured"]["kind"] == "prefetched"


def test_the_triggers_refresh_the_list(life):
    (listed_before, real_before), (listed, real) = life.before_update, life.after_update
    assert listed_before == real_before != real == listed and len(real) == 1
    assert life.update_log.count("Refreshed") == 1
    assert life.after_erase == ([], [])


def test_erasing_it_disables_it_and_leaves_a_working_boot(life):
    assert (life.images["erased"], life.left, life.state) == ({}, "", "running\n")


def test_selinux_denies_nothing_of_ours(life):
    print("\ndenials:", *life.denials, sep="\n")
    assert any('comm="runcon"' in line for line in life.denials)
    assert list(filter(OURS.search, life.denials)) == []
