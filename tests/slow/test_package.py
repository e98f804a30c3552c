"""The package's life in a fresh guest, and that of `make install`. Run with -s for the figures."""

from types import SimpleNamespace

import pytest

from probes import status
from vm.cycle import LIST, finish_refresh, measure, record
from vm.host import run
from vm.measures import share_prefetched
from vm.packaged import RECIPES, FreshGuest, build_package, install_from_clone

REPLAYER = "/lib/bootwarm/bootwarm-replay"
APT = "DEBIAN_FRONTEND=noninteractive apt-get --yes -o Dpkg::Use-Pty=0"
SYSTEM_FILES = "find /boot /etc /usr | sort"
OUR_FILES = r"find / /run -xdev -iname '*bootwarm*'; grep -rIil bootwarm /etc || :"


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """The package, and a rebuild of it whose replayer can be told from the first."""
    folder = tmp_path_factory.mktemp("package")
    first, second, tree = build_package(folder), folder / "second", folder / "tree"
    run("dpkg-deb", "--raw-extract", first, tree)
    replayer = tree / f"usr{REPLAYER}"
    old = replayer.read_bytes()
    replayer.write_bytes(old + b"rebuilt")
    run("dpkg-deb", "--root-owner-group", "--build", tree, second)
    return SimpleNamespace(first=first, second=second, replayers=(old, replayer.read_bytes()))


@pytest.fixture(scope="module", params=RECIPES)
def life(request, packages):
    """Five boots: to install, recorded, prefetched, after a reinstall, and after the purge."""
    seen = SimpleNamespace(title=f"The package with {request.param}")
    with FreshGuest(request.param) as guest:
        guest.put("/root/first.deb", packages.first)
        guest.put("/root/second.deb", packages.second)
        image_hash = f"md5sum {guest.image_path}"

        with guest.boot(model="instant", observe=False) as boot:
            seen.files_before = boot.wait_ready().check(SYSTEM_FILES)
            seen.images = [boot.check(image_hash)]
            boot.check(f"{APT} install /root/first.deb")
            seen.images.append(boot.check(image_hash))
            seen.installed = status(boot)
            seen.links = boot.check("find /etc/systemd -name '*bootwarm*'")
            boot.check("bootwarm enable")
            seen.enabled = status(boot)
        seen.enabled_image = guest.in_initramfs("*bootwarm*")

        record(guest)
        with guest.boot() as seen.prefetched:
            boot = finish_refresh(seen.prefetched)
            seen.measured = status(boot)
            seen.profiles = [boot.check("bootwarm export")]
            boot.check(f"{APT} --reinstall install /root/second.deb")
            seen.profiles.append(boot.check("bootwarm export"))
            seen.reinstalled = status(boot)
        seen.reinstalled_image = guest.in_initramfs("*bootwarm*")

        # This boot is still being watched when the purge comes.
        with guest.boot(options="rd.bootwarm.settle=600") as seen.after_reinstall:
            seen.after_reinstall.wait_ready().check(
                f"echo 'hooks = yes' >/etc/bootwarm.conf; {APT} purge bootwarm")
            seen.left_running = seen.after_reinstall.run("pgrep -l bootwarm").stdout
            seen.left_at_once = seen.after_reinstall.check(OUR_FILES)
        seen.purged_image = guest.in_initramfs("*bootwarm*")

        with guest.boot() as seen.cold:
            seen.state = seen.cold.wait_ready().run("systemctl is-system-running --wait").stdout
            seen.files_after = seen.cold.check(SYSTEM_FILES)
            seen.left = seen.cold.check(OUR_FILES)
        yield seen


def assert_gain(title, cold, warm):
    share, before, after = share_prefetched(cold, warm), cold.figures(), warm.figures()
    print(f"\n{title}: share {share:.1%}, disk time {after.disk_seconds:.2f} s against "
          f"{before.disk_seconds:.2f} s, {after.seeks} seeks against {before.seeks}, "
          f"{after.bytes_read / before.bytes_read:.2f} of the cold boot's bytes")
    assert share >= 0.90
    assert after.seeks <= 0.75 * before.seeks


def test_installing_changes_no_boot(life):
    assert life.images[0] == life.images[1] and life.links == ""
    assert not life.installed["enabled"] and life.installed["next_boot"]["action"] == "none"


def test_the_second_boot_after_enable_gains(life, packages):
    assert life.enabled["enabled"] and life.enabled["next_boot"]["action"] == "record"
    assert life.enabled_image[f"/usr{REPLAYER}"] == packages.replayers[0]
    assert life.measured["boot"]["state"] == "finished"
    assert life.measured["measured"]["kind"] == "prefetched"
    assert_gain(life.title, life.cold, life.prefetched)


def test_a_reinstall_keeps_the_list_and_brings_the_new_replayer(life, packages):
    before, after = ({line.split("\t")[0] for line in profile.splitlines() if line[:1] == "/"}
                     for profile in life.profiles)
    assert len(before) > 100 and {path for path in before if path.startswith("/usr/")} <= after
    assert life.reinstalled["enabled"] and life.reinstalled["next_boot"]["action"] == "replay"
    assert life.reinstalled_image[f"/usr{REPLAYER}"] == packages.replayers[1]
    assert_gain(f"{life.title}, reinstalled", life.cold, life.after_reinstall)


def test_a_purge_leaves_nothing_but_a_working_boot(life):
    assert (life.left_running, life.left_at_once, life.left) == ("", "", "")
    assert life.purged_image == {}
    assert life.files_after.splitlines() == life.files_before.splitlines()
    assert life.state == "running\n"


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    return install_from_clone(tmp_path_factory.mktemp("clone"))


@pytest.mark.parametrize("generator", RECIPES)
def test_make_install_needs_no_checkout(stage, generator):
    with FreshGuest(generator) as guest:
        guest.put_tree(stage)
        with guest.boot(model="instant", observe=False) as boot:
            assert boot.wait_ready().check("command -v bootwarm") == "/usr/local/bin/bootwarm\n"
            boot.check("bootwarm enable")
        assert f"/usr/local{REPLAYER}" in guest.in_initramfs("*bootwarm*")
        record(guest)

        guest.put_tree(stage)
        with guest.boot() as prefetched:
            assert status(finish_refresh(prefetched))["boot"]["list"] == LIST
            prefetched.check("bootwarm disable")
        assert guest.in_initramfs("*bootwarm*") == {}
        assert_gain(f"make install with {generator}", measure(guest), prefetched)
