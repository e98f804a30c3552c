"""One prefetched boot: what is measured of it, and the upkeep and faults that can follow in it."""

import hashlib
import json
from types import SimpleNamespace

import pytest

from probes import (FAULT_AROUND, INSTANCE, WAIT_FOR_GUARD, WAIT_FOR_REPLAY, assert_status_agrees,
                    end_watch, is_tracing, list_identity, rerun_replayer, resident_pages, status,
                    with_options)
from vm.cycle import LIST, WAIT_FOR_REFRESH

MIB = 2**20
DROP_PAGES = "echo 1 >/proc/sys/vm/drop_caches\n"
MAKE_PACKAGE = """
mkdir -p /run/package/DEBIAN /run/package/opt; cd /run/package
printf '%s\\n' 'Package: tool' "Version: 1.$(date +%s)" 'Architecture: all' 'Maintainer: none' \\
    'Description: none' >DEBIAN/control
printf '#!/bin/sh\\n/etc/kernel/postinst.d/zz-bootwarm 1.0\\n' >DEBIAN/postinst
chmod +x DEBIAN/postinst
echo $$ >>opt/tool; dpkg-deb -Znone --build . /run/tool.deb >/dev/null
"""


@pytest.fixture(scope="module")
def watched(recorded):
    with recorded.clone() as guest:
        guest.put("/srv/odd", b"x" * 3 * MIB)
        with guest.boot(options="rd.bootwarm.settle=600", timeout=900) as boot:
            boot.wait_ready().check(f"cat /srv/odd >/dev/null; {WAIT_FOR_REPLAY}")
            priority = boot.check("until pid=$(pgrep -f 'bootwarm refres[h]'); do sleep 0.5; done\n"
                                  "ps -o nice= $pid; ionice -p $pid").split()
            ended = end_watch(boot)
            boot.check(WAIT_FOR_REFRESH)
            yield SimpleNamespace(boot=boot, ended=ended, status=status(boot), priority=priority,
                                  list=boot.check(f"md5sum <{LIST}").split()[0])


@pytest.fixture
def boot(watched):
    return watched.boot


def use_profile(boot, profile):
    boot.check(f"sync; printf '{profile}' | bootwarm build - -o {LIST}")


def stale(boot):
    entries = json.loads(boot.run("bootwarm verify --json").stdout)["stale"]
    return {entry["path"]: entry["cause"] for entry in entries}


def test_status_agrees_with_the_observer(watched):
    assert_status_agrees(watched.boot, watched.ended)
    measured = watched.status["measured"]
    assert measured["most_missed"][0] == {"path": "/srv/odd", "bytes": 3 * MIB}
    assert measured["used_bytes"] > 10 * measured["wasted_bytes"]
    assert (measured["pages_evicted_unused"], measured["direct_reclaims"]) == (0, 0)
    assert [boot["kind"] for boot in watched.status["history"]] == ["recorded", "prefetched"]


def test_one_odd_boot_of_an_unchanged_system_rewrites_nothing(watched, recorded):
    assert watched.status["refresh"]["state"] == "unchanged"
    assert watched.list == hashlib.md5(recorded.get(LIST)).hexdigest()
    assert watched.priority == ["19", "idle"]
    assert not is_tracing(watched.boot)


def test_own_prefetch_is_no_use(boot):
    use_profile(boot, "/srv/odd\\n")
    rerun_replayer(boot, DROP_PAGES + with_options("rd.bootwarm.wait=all"))
    boot.check(f"{WAIT_FOR_REPLAY}; dd if=/srv/odd of=/dev/null bs=64k count=1 status=none\n"
               "bootwarm done; bootwarm record --boot")
    measured = status(boot)["measured"]
    assert (measured["used_bytes"], measured["wasted_bytes"]) == (65536, 3 * MIB - 65536)


def test_replayer_notices_a_changed_file_and_passes_over_other_kernels(boot):
    other = boot.check("find /usr/lib/modules -name ext4.ko.xz | grep -vF $(uname -r)").strip()
    boot.check("head -c 100K /dev/urandom >/srv/library")
    use_profile(boot, f"/srv/library\\t0+4096\\n{other}\\n")
    boot.check("head -c 200K /dev/urandom >/srv/new; mv /srv/new /srv/library; sync")
    rerun_replayer(boot, DROP_PAGES + with_options("rd.bootwarm.watch=0"))
    boot.check(WAIT_FOR_REPLAY)
    assert (resident_pages(boot, "/srv/library"), resident_pages(boot, other)) == (50, 0)
    assert not is_tracing(boot) and status(boot)["measured"] is None


def test_changes_on_a_live_root_are_found_and_mended(boot):
    names = ("replaced", "rewritten", "cut-short", "gone", "moved", "inode-reused", "kept")
    boot.check("mkdir /opt/live; cd /opt/live\n"
               f"for name in {' '.join(names)}; do seq 9000 >$name; done")
    use_profile(boot, "".join(f"/opt/live/{name}\\n" for name in names))
    boot.check("""cd /opt/live
        rm inode-reused; sync; seq 9000 >inode-reused
        seq 9001 >new; mv new replaced
        echo more >>rewritten; truncate -s 10 cut-short; rm gone
        cp -p moved /run/moved; fallocate -p -l 45056 moved; sync; seq 99999 >filler; sync
        cp -p /run/moved moved; sync""")
    found = stale(boot)
    # Whether ext4 gives a number out again at once depends on its journal.
    assert found.pop("/opt/live/inode-reused") in ("inode-reused", "replaced")
    assert found == {f"/opt/live/{name}": name for name in names[:5]}

    boot.check("bootwarm refresh & bootwarm refresh; wait $!; bootwarm verify\n"
               "echo 3 >/proc/sys/vm/drop_caches; bootwarm replay")
    reads = "read n _ </sys/block/sda/stat; echo $n"
    before, after = boot.check(f"cat /dev/null; cd /opt/live; {reads}; cat replaced rewritten "
                               f"cut-short moved inode-reused kept >/dev/null; {reads}").split()
    assert before == after


def test_a_transaction_gets_one_refresh_and_survives_a_failing_one(boot):
    boot.check(f"{MAKE_PACKAGE} dpkg -i /run/tool.deb")
    use_profile(boot, "/opt/tool\\n")
    assert boot.check(f"{MAKE_PACKAGE} dpkg -i /run/tool.deb 2>&1").count("Refreshed ") == 1
    assert stale(boot) == {}

    output = boot.check(f"{MAKE_PACKAGE} chattr +i /var/lib/bootwarm; dpkg -i /run/tool.deb 2>&1\n"
                        "chattr -i /var/lib/bootwarm; dpkg-query --show -f '${Status}' tool")
    assert output.count("update is not affected") == 1 and output.endswith("ok installed")
    assert "/opt/tool" in stale(boot)
    rerun_replayer(boot, with_options("rd.bootwarm.watch=0"))
    boot.check("echo 'rd.bootwarm.settle=0' >/run/cmdline; unshare --mount sh -c "
               "'mount --bind /run/cmdline /proc/cmdline; bootwarm refresh --boot'")
    assert stale(boot) == {}


def test_list_whose_files_are_mostly_gone_is_kept_until_a_new_recording(boot):
    boot.check("mkdir /opt/many; cd /opt/many; for name in a b c; do echo >$name; done")
    use_profile(boot, "/opt/many/a\\n/opt/many/b\\n/opt/many/c\\n")
    before = list_identity(boot)
    assert boot.run("rm /opt/many/[ab]; bootwarm refresh").status == 1
    rerun_replayer(boot, with_options("rd.bootwarm.watch=0"))
    boot.check("echo 'rd.bootwarm.settle=0' >/run/cmdline; unshare --mount sh -c "
               "'mount --bind /run/cmdline /proc/cmdline; bootwarm refresh --boot'")
    assert status(boot)["next_boot"]["action"] == "record" and list_identity(boot) == before
    boot.check("rm /var/lib/bootwarm/record-next-boot")


@pytest.mark.parametrize("hook", ["/etc/kernel/postinst.d/zz-bootwarm 1.0",
                                  "/usr/lib/kernel/install.d/95-bootwarm.install add 1.0"])
def test_kernel_hooks_refresh_outside_dpkg(boot, hook):
    boot.check("echo >>/opt/changing")
    use_profile(boot, "/opt/changing\\n")
    boot.check(f"echo >>/opt/changing; {hook}")
    assert stale(boot) == {}


@pytest.mark.parametrize("victims", ["$!", "$! $(pgrep -x bootwarm-guard)"])
def test_killed_recorder_leaves_nothing_behind(boot, victims):
    rerun_replayer(boot, with_options("rd.bootwarm.record"))
    assert boot.check(f"cat {FAULT_AROUND}") == "4096\n"
    boot.check(f"""bootwarm record --boot &
        until ls -l /proc/$!/fd | grep -q trace_pipe_raw; do sleep 0.1; done
        kill -STOP {victims}; kill -KILL {victims}; wait; {WAIT_FOR_GUARD}""")
    if "guard" in victims:
        assert is_tracing(boot)
        boot.check("bootwarm refresh --boot")
    assert not is_tracing(boot)
    assert boot.check(f"cat {FAULT_AROUND} /sys/kernel/tracing/kprobe_events") == "65536\n"


def test_overflow_is_counted_and_shown(boot):
    rerun_replayer(boot, with_options(""))
    boot.check(f"echo 8 >{INSTANCE}/buffer_size_kb; echo 1 >/proc/sys/vm/drop_caches\n"
               "cat /srv/odd >/dev/null; bootwarm done; bootwarm record --boot")
    measured = status(boot)["measured"]
    assert measured["lost_events"] > 700 and measured["wasted_bytes"] is None
    assert measured["direct_reclaims"] is None
    assert "Lost events:" in boot.check("bootwarm status")


def test_full_disk_keeps_the_old_list(boot):
    rerun_replayer(boot, with_options("rd.bootwarm.record"))
    before = list_identity(boot)
    # A filler would not do: journald frees blocks when it finds the disk full.
    reserve = "/sys/fs/ext4/sda/reserved_clusters"
    usual = boot.check(f"""cat /usr/bin/sha512sum >/dev/null; echo >>/opt/changing; sync
        cat {reserve}; stat --file-system --format=%b / >{reserve}; bootwarm done >/dev/null""")
    failures = [boot.run(command) for command in ("bootwarm record --boot", "bootwarm refresh")]
    after = list_identity(boot)
    boot.check(f"echo {int(usual)} >{reserve}")
    assert all(done.status == 1 and "No space" in done.stderr for done in failures), failures
    assert after == before and ".new-" not in boot.check("ls /var/lib/bootwarm")


def test_root_that_stays_read_only_is_not_traced(boot):
    (line,) = rerun_replayer(boot, f"""rm {LIST}; echo '/dev/sda / ext4 ro' >/run/fstab
        mount --bind /run/fstab /etc/fstab; {with_options('')}""")
    assert line.endswith("cannot record: the state folder stays read-only")
    assert not is_tracing(boot)
