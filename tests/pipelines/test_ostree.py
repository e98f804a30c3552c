"""An OSTree guest with default settings, through an upgrade and a rollback. -rP prints figures."""

import json
from types import SimpleNamespace

import pytest

from probes import status
from vm import measure, share_prefetched
from vm.cycle import WAIT_FOR_REFRESH, WAIT_FOR_UNIT, wait_for_trace
from vm.host import build_dir, run
from vm.ostree import (LIBRARIES, MOUNT_UPDATE, RENAMED_LIBRARY, SECOND_KERNEL, STATEROOT,
                       OstreeGuest, Releases, ostree_recipe)
from vm.rootfs import kernel_release

STATE = f"{STATEROOT}/var/lib/bootwarm"
TIMEOUT_SECONDS = 2400


def bootwarm(*arguments, **options):
    return run(build_dir() / "bootwarm", *arguments, **options).stdout.decode()


def paths_in(profile):
    return {line.split("\t")[0] for line in profile.splitlines() if line.startswith("/")}


def lists_of(guest):
    return {name for name in guest.names_in(STATE) if name.endswith(".list")}


def cold_boot(guest):
    with guest.clone() as twin:
        return measure(twin, options="rd.bootwarm=0", timeout=TIMEOUT_SECONDS)


def share_of(title, cold, warm):
    share, before, after = share_prefetched(cold, warm), cold.figures(), warm.figures()
    print(f"{title}: share {share:.1%}, bytes {after.bytes_read / before.bytes_read:.2f} and disk "
          f"time {after.disk_seconds / before.disk_seconds:.2f} of the cold boot's")
    return share


@pytest.fixture(scope="module")
def releases():
    with Releases() as built:
        yield built


@pytest.fixture(scope="module")
def first(releases):
    """The first release's first boot, which is recorded and then stages the upgrade."""
    with OstreeGuest(releases.disk) as guest:
        with guest.boot(observe=False, timeout=TIMEOUT_SECONDS,
                        extra_disks=[releases.update_disk]) as boot:
            wait_for_trace(boot)
            boot.check(WAIT_FOR_UNIT.format("record"))
            result = SimpleNamespace(
                guest=guest, status=status(boot), profile=boot.check("bootwarm export"),
                refusals={verb: boot.run(f"bootwarm {verb}") for verb in ("enable", "gather")})
            boot.check(f"{MOUNT_UPDATE}; ostree admin upgrade --stage")
        result.list_name = result.status["list"]["path"].rpartition("/")[2]
        result.lists = lists_of(guest)
        yield result


@pytest.fixture(scope="module")
def upgrade(first):
    """The second release's first boot, which then rolls back."""
    with first.guest.clone() as guest:
        cold = cold_boot(guest)
        with guest.boot(timeout=TIMEOUT_SECONDS) as boot:
            wait_for_trace(boot)
            boot.check(WAIT_FOR_REFRESH)
            result = SimpleNamespace(
                guest=guest, cold=cold, boot=boot, status=status(boot),
                profile=boot.check("bootwarm export"),
                old=json.loads(boot.run(
                    f"bootwarm verify --json /var/lib/bootwarm/{first.list_name}").stdout))
            boot.check("ostree admin set-default 1")
        yield result


@pytest.fixture(scope="module")
def rollback(upgrade):
    """The boot after the rollback, which then removes the second release."""
    with upgrade.guest.clone() as guest:
        cold = cold_boot(guest)
        with guest.boot(timeout=TIMEOUT_SECONDS) as boot:
            boot.wait_ready().check("ostree admin undeploy 1")
            boot.check(f"bootwarm done --wait; {WAIT_FOR_REFRESH}")
            result = SimpleNamespace(cold=cold, boot=boot, status=status(boot))
        result.lists = lists_of(guest)
        return result


def test_the_profile_has_the_paths_that_the_booted_system_sees(first):
    paths = paths_in(first.profile)
    assert {"/usr/lib/systemd/systemd", "/etc/ssh/sshd_config",
            "/var/lib/postgresql/17/main/PG_VERSION"} <= paths
    assert not [path for path in paths if path.startswith("/sysroot/ostree")]
    assert first.status["list"]["path"].startswith("/var/lib/bootwarm/")


def test_enable_and_gather_name_what_ostree_forbids(first):
    for result in first.refusals.values():
        assert result.status == 1 and "OSTree deployment" in result.stderr


def test_the_upgrade_changes_what_the_boot_reads(first, upgrade):
    print(f"Stale: {upgrade.old['stale_bytes']} of {upgrade.old['data_bytes']} bytes")
    # Deployments share each file that is the same in both, so only new contents count here.
    assert sum(entry["listed_bytes"] for entry in upgrade.old["stale"]
               if entry["path"].startswith("/usr/")) >= upgrade.old["data_bytes"] / 10
    modules = f"/usr/lib/modules/{kernel_release(ostree_recipe(), SECOND_KERNEL)}"
    assert {f"{LIBRARIES}/{RENAMED_LIBRARY}", modules} <= paths_in(upgrade.profile)


def test_first_boot_after_the_upgrade(first, upgrade):
    new_list, = first.lists - {first.list_name}
    assert upgrade.status["boot"]["list"] == f"/sysroot{STATE}/{new_list}"
    assert share_of("After the upgrade", upgrade.cold, upgrade.boot) >= 0.90


def test_first_boot_after_the_rollback(first, rollback):
    assert rollback.status["boot"]["list"] == f"/sysroot{STATE}/{first.list_name}"
    assert share_of("After the rollback", rollback.cold, rollback.boot) >= 0.90


def test_a_removed_deployment_loses_its_list(first, rollback):
    assert rollback.lists == {first.list_name}


def test_a_deployment_with_no_list_borrows_one(first, upgrade):
    """As after a power cut between an upgrade and the shutdown."""
    new_list, = first.lists - {first.list_name}
    with first.guest.clone() as guest:
        guest.remove(f"{STATE}/{new_list}")
        borrowed = guest.get(f"{STATE}/{first.list_name}")
        with guest.boot(timeout=TIMEOUT_SECONDS) as boot:
            boot.wait_ready().check(f"bootwarm done --wait; {WAIT_FOR_REFRESH}")
        assert share_of("With the old deployment's list", upgrade.cold, boot) >= 0.90
        assert lists_of(guest) == first.lists
        assert guest.get(f"{STATE}/{first.list_name}") == borrowed


def test_a_vendor_list_from_the_sysroots_tree(releases, first, upgrade, rollback, tmp_path):
    bootwarm("build", "-", "--root", releases.sysroot, "-o", tmp_path / "list",
             input=first.profile.encode())
    deployment, = (path.name for path in (releases.sysroot / STATEROOT[1:] / "deploy").iterdir()
                   if path.is_dir())
    with upgrade.guest.clone() as guest:
        for name in first.lists:
            guest.remove(f"{STATE}/{name}")
        guest.put(f"{STATEROOT}/deploy/{deployment}/usr/lib/bootwarm/boot.list", tmp_path / "list")
        boot = measure(guest, timeout=TIMEOUT_SECONDS)
    assert share_of("With a vendor list", rollback.cold, boot) >= 0.90


def test_an_image_gives_the_deployment_that_ostree_made_the_default(first, upgrade, tmp_path):
    for guest, is_upgraded in ((first.guest, True), (upgrade.guest, False)):
        bootwarm("build", "-", "--image", guest.disk, "-o", tmp_path / "list",
                 input=first.profile.encode())
        paths = paths_in(bootwarm("export", tmp_path / "list"))
        assert (f"{LIBRARIES}/{RENAMED_LIBRARY}" in paths) == is_upgraded
