"""A real update, and the boots after it. Run with -rP to see the figures."""

import json
import re
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from probes import assert_status_agrees, end_watch, list_identity, status
from vm.cycle import LIST, WAIT_FOR_REFRESH, measure
from vm.host import build_dir, run
from vm.recipes import BACKPORTS
from vm.rootfs import kernel_release
from vm.update import INSTALL, PREPARE, update_disk

OLD_LIST = "/root/old.list"
COUNT_HOOK_CALLS = """
printf '#!/bin/sh\\necho >>/run/calls; exec bootwarm "$@"\\n' >/root/counted; chmod +x /root/counted
sed -i s,/usr/bin/bootwarm,/root/counted,g $(grep -rl 'refresh --hook' /etc)
"""


def bootwarm(*arguments, **options):
    return run(build_dir() / "bootwarm", *arguments, **options).stdout.decode()


@pytest.fixture(scope="module")
def update(recorded):
    with recorded.clone() as guest:
        with guest.boot(model="instant", options="rd.bootwarm=0", observe=False, timeout=1800,
                        extra_disks=[update_disk(guest.recipe)]) as boot:
            boot.wait_ready().check(f"{PREPARE} cp -p {LIST} {OLD_LIST} {COUNT_HOOK_CALLS}")
            output = boot.check(INSTALL)
            n_hook_calls = len(boot.check("cat /run/calls"))
            old = json.loads(boot.run(f"bootwarm verify --json {OLD_LIST}").stdout)
            after = boot.run("bootwarm verify")
        cold = measure(guest.clone(), kernel=BACKPORTS, options="rd.bootwarm=0")
        yield SimpleNamespace(guest=guest, output=output, n_hook_calls=n_hook_calls, old=old,
                              after=after, cold=cold)


def boot_after(update, guest, title):
    """Returns the share prefetched, the status, and whether the refresh rewrote the list."""
    with guest.boot(BACKPORTS, options="rd.bootwarm.settle=600") as boot:
        boot.wait_ready()
        before = list_identity(boot)
        ended = end_watch(boot)
        boot.check(WAIT_FOR_REFRESH)
        assert_status_agrees(boot, ended)
        result = SimpleNamespace(status=status(boot), rewritten=list_identity(boot) != before,
                                 verified=boot.run("bootwarm verify").stdout,
                                 status_file=boot.check("cat /run/bootwarm/boot"))
    result.share, result.figures = show(update, boot, title), boot.figures()
    result.awaited_bytes = boot.bytes_read_by_others(awaited_only=True)
    print("Then:", result.status["refresh"])
    return result


def show(update, boot, title):
    cold, figures = update.cold.figures(), boot.figures()
    share = 1 - boot.bytes_read_by_others() / update.cold.bytes_read_by_others()
    print(f"\n{title}: share {share:.1%}, bytes {figures.bytes_read / cold.bytes_read:.2f} and "
          f"disk time {figures.disk_seconds / cold.disk_seconds:.2f} of the cold boot's; "
          f"{boot.bytes_read_by_others(awaited_only=True)} bytes awaited")
    return share


@pytest.fixture(scope="module")
def with_hooks(update):
    with update.guest.clone() as guest:
        return [boot_after(update, guest, f"Hooks, boot {number}") for number in (1, 2, 3)]


def test_transaction_is_large_and_gets_one_refresh(update):
    stale = {entry["path"] for entry in update.old["stale"]}
    print(f"\nStale: {update.old['stale_bytes']} of {update.old['data_bytes']} bytes")
    assert {"/usr/lib/x86_64-linux-gnu/libc.so.6", "/usr/lib/systemd/systemd"} <= stale
    new_modules = f"/usr/lib/modules/{kernel_release(update.guest.recipe, BACKPORTS)}"
    assert new_modules in stale
    assert update.old["stale_bytes"] >= update.old["data_bytes"] / 3
    assert update.n_hook_calls == 1 and update.output.count("Refreshed ") == 1
    assert update.after.status == 0, update.after.stdout


def test_the_very_next_boot_is_prefetched(update, with_hooks):
    assert with_hooks[0].share >= 0.90 and with_hooks[1].share >= 0.97
    assert all(boot.figures.bytes_read <= 1.25 * update.cold.figures().bytes_read
               for boot in with_hooks)


def test_only_the_first_boot_rewrites_the_list(with_hooks):
    assert [boot.rewritten for boot in with_hooks] == [True, False, False]
    assert ["grain_bytes=4096\n" in boot.status_file for boot in with_hooks] == [
        True, False, False]


def test_without_hooks_the_refresh_after_boot_follows_the_update(update):
    with update.guest.clone() as guest:
        guest.put(LIST, guest.get(OLD_LIST), 0o600)
        boots = [boot_after(update, guest, f"No hooks, boot {number}") for number in (1, 2, 3)]
    assert boots[0].status["boot"]["changed_files"] > 20 and "/usr/" not in boots[0].verified
    assert boots[1].share >= 0.97
    assert [boot.rewritten for boot in boots] == [True, False, False]


def test_guess_misses_less_than_old_offsets_and_reads_less_than_whole_files(update, with_hooks):
    work = Path(tempfile.mkdtemp(dir=update.guest.folder))
    profiles = {}
    for name, path in (("old", OLD_LIST), ("new", LIST)):
        (work / name).write_bytes(update.guest.get(path))
        profiles[name] = {line.split("\t")[0]: line
                          for line in bootwarm("export", work / name).splitlines()}

    def boot_with(title, choose):
        lines = [choose(path, line) if "+" in line and "\tchanged" in line else line
                 for path, line in profiles["new"].items()]
        with update.guest.clone() as guest:
            bootwarm("build", "-", "--image", guest.disk, "-o", work / "list",
                     input="\n".join(lines).encode())
            guest.put(LIST, work / "list", 0o600)
            boot = measure(guest, kernel=BACKPORTS)
        show(update, boot, title)
        return boot

    def old_offsets(path, line):
        """Drops the old size, with which build would widen the old offsets."""
        return re.sub(r"\tsize=\d+", "", profiles["old"].get(path, line))

    offsets = boot_with("Old offsets", old_offsets)
    whole = boot_with("Whole files", lambda path, line: line.replace("\tlookup", "") + "\twhole")
    assert with_hooks[0].awaited_bytes < offsets.bytes_read_by_others(awaited_only=True)
    assert with_hooks[0].figures.bytes_read < whole.figures().bytes_read
