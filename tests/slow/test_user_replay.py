"""Replays and recordings by a user who is not root, judged by the disk's log and by fincore."""

import json

import pytest

from probes import DROP_CACHES, blocks, blocks_read, resident_pages
from test_applications import LISTS, TRACE_STATE, WAIT_FOR_PREFETCH, as_user
from test_faults import disk_ranges
from vm import Guest
from vm.launcher import DiskFaults

LARGE_BYTES = 96 * 2**20
FILES = {"bad": 32 * 2**20, "scratched": 2**16, "stalled": 32 * 2**20, "large": LARGE_BYTES}
MEMORY_LIMIT_BYTES = 48 * 2**20


@pytest.fixture(scope="module")
def boot():
    with Guest() as guest:
        for name, n_bytes in FILES.items():
            guest.put(f"/srv/{name}", b"x" * n_bytes)
        guest.put("/etc/sudoers.d/user", "user ALL=NOPASSWD: ALL\n", 0o440)
        ranges = {name: disk_ranges(guest, f"/srv/{name}") for name in FILES}
        faults = DiskFaults(fail=(*ranges["bad"], (ranges["scratched"][0][0], 4096)),
                            stall=((ranges["stalled"][0][0], 4096),))
        with guest.boot(model="instant", observe=False, timeout=1200, faults=faults,
                        options="rd.bootwarm=0") as boot:
            boot.wait_ready().check("useradd --create-home --uid 1000 user")
            boot.check(as_user(f"mkdir -p {LISTS}; for name in {' '.join(FILES)}; do "
                               f"echo /srv/$name | bootwarm build - -o {LISTS}/$name.list; done"))
            boot.blocks = {name: blocks(spans) for name, spans in ranges.items()}
            yield boot
            boot.cut_power()


def test_a_stalled_read_holds_back_the_later_ones(boot):
    boot.check(f"{as_user('bootwarm replay --name stalled')} >/run/said 2>&1 &")
    boot.wait_until(lambda: any(request.kind == "stall" for request in boot.requests), "the stall")
    # It has ended, or it waits for a page and no longer for room in the disk's queue.
    boot.check("while pid=$(pgrep -xo bootwarm) && ! grep -q folio_wait /proc/$pid/stack; "
               "do sleep 0.2; done")
    n_read = len(boot.blocks["stalled"] & blocks_read(boot.reads))
    said = boot.check("cat /run/said")
    boot.end_stall()
    boot.check(WAIT_FOR_PREFETCH)
    assert said == "" and n_read <= len(boot.blocks["stalled"]) / 2
    assert boot.check("cat /run/said").startswith("Prefetched 1 file")
    assert boot.blocks["stalled"] <= blocks_read(boot.reads)


def test_a_failing_disk_stops_the_replay(boot):
    result = boot.run(as_user("bootwarm replay --name bad"))
    errors = [request for request in boot.requests if request.kind == "error"]
    assert result.status == 1 and "the disk reports read errors" in result.stderr
    assert 0 < len(boot.blocks["bad"] & blocks_read(errors)) < len(boot.blocks["bad"]) * 0.75


def test_one_bad_block_is_a_failure(boot):
    result = boot.run(as_user("bootwarm replay --name scratched"))
    assert result.status == 1 and "the disk reports read errors" in result.stderr


def test_own_files_and_cached_ones_keep_their_atime(boot):
    boot.check("cd /srv; seq 99999 | tee own >cached; chown user own")
    boot.check(as_user("printf '/srv/%s\\n' own cached | bootwarm build - -o ~/atime.list"))
    boot.check(f"{DROP_CACHES}; cd /srv; cat cached >/dev/null; touch -ad @1000 own cached")
    boot.check(as_user("bootwarm replay ~/atime.list"))
    assert boot.check("stat -c %X /srv/own /srv/cached") == "1000\n" * 2
    assert resident_pages(boot, "/srv/own") == resident_pages(boot, "/srv/cached") > 0


def test_few_descriptors_do_for_two_file_systems(boot):
    boot.check("""mke2fs -q -t ext4 /run/fs 8M >/dev/null; mkdir /srv/a /srv/b
        mount /run/fs /srv/b; for n in $(seq 100); do echo $n | tee /srv/a/$n >/srv/b/$n; done
        ls -d /srv/[ab]/[0-9]* | bootwarm build - -o /run/two.list""")
    boot.check(f"{DROP_CACHES}; prlimit --nofile=16 bootwarm replay /run/two.list")
    assert boot.check("fincore --raw -no PAGES /srv/[ab]/[0-9]*").split() == ["1"] * 200
    boot.check("umount /srv/b")
    assert "is not mounted" in boot.check("bootwarm replay /run/two.list")


@pytest.mark.parametrize("limit, command", [
    ("max", "bootwarm replay --name large"), ("high", "bootwarm run --name large -- true"),
])
def test_the_limit_of_a_parent_cgroup_bounds_the_replay(boot, limit, command):
    group = f"/sys/fs/cgroup/limited-{limit}"
    boot.check(f"{DROP_CACHES}; mkdir -p {group}/inner; "
               f"echo {MEMORY_LIMIT_BYTES} >{group}/memory.{limit}")
    n_before = len(boot.reads)
    boot.check(f"(echo 0 >{group}/inner/cgroup.procs; {as_user(command)}); {WAIT_FOR_PREFETCH}")
    n_read = len(boot.blocks["large"] & blocks_read(boot.reads[n_before:]))
    print(f"memory.{limit}: read {n_read * 4096} bytes")
    assert MEMORY_LIMIT_BYTES / 3 < n_read * 4096 <= MEMORY_LIMIT_BYTES / 2
    assert resident_pages(boot, "/srv/large") == n_read


def test_data_on_its_way_to_the_disk_is_listed(boot):
    boot.check("fallocate -l 2M /srv/fresh; head -c 1M /dev/urandom 1<>/srv/fresh; "
               "echo /srv/fresh | bootwarm build - -o /run/fresh.list")
    boot.check(f"{DROP_CACHES}; bootwarm replay /run/fresh.list")
    assert resident_pages(boot, "/srv/fresh") == 256


WHO = "bootwarm record --name who -- id -un"
LOG_IN = "echo 1000 >/proc/self/loginuid"


@pytest.mark.parametrize("command", [
    f"DOAS_USER=user {WHO}", f"PKEXEC_UID=1000 {WHO}",
    f"""({LOG_IN}; {as_user(f"sudo su - -c '{WHO}'")})""",
    f"({LOG_IN}; {as_user(f'sudo sudo {WHO}')})",
], ids=["doas", "pkexec", "su", "sudo-twice"])
def test_the_command_is_not_run_as_root_for_a_user(boot, command):
    assert boot.check(f"rm -f {LISTS}/who.list; {command}") == "user\n"
    assert boot.check(f"stat -c %U {LISTS}/who.list") == "user\n"


def test_an_unclear_caller_is_refused_and_root_is_announced(boot):
    result = boot.run(f"SUDO_USER=nobody DOAS_USER=user {WHO}")
    assert (result.status, result.stdout) == (1, "") and "give --user" in result.stderr
    result = boot.run(WHO)
    assert result.stdout == "root\n" and "runs as root" in result.stderr


def test_a_failed_probe_is_reported(boot):
    state = boot.check(TRACE_STATE)
    assert "warning" not in boot.run("bootwarm record --name probed -- sh -c :").stderr
    result = boot.run("unshare --mount sh -ec 'mount -t tmpfs none /sys/kernel/btf; "
                      "bootwarm record --name unprobed -- sh -c :'")
    assert result.status == 0 and "cannot show lookups (it needs kprobe" in result.stderr
    for name, has_link in (("probed", True), ("unprobed", False)):
        files = json.loads(boot.check(f"bootwarm show --json --name {name}"))["files"]
        assert ("/usr/bin/sh" in {file["path"] for file in files}) == has_link
    assert boot.check(TRACE_STATE) == state
