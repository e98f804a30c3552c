"""Recording a command, and prefetching for it. Judged by fincore and by the kernel's own state."""

import contextlib
import json
import math
import shlex
import tempfile
from pathlib import Path

import pytest

from probes import (DROP_CACHES, FAULT_AROUND, KNOWN_FILE, KNOWN_PAGES, USE_KNOWN_PAGES, blocks,
                    resident_pages)
from vm import SERVER, Guest
from vm.host import SOURCE, run

LISTS = "/home/user/.local/state/bootwarm"
TRACE_STATE = f"cd /sys/kernel/tracing; ls instances; cat kprobe_events {FAULT_AROUND}"
WAIT_FOR_PREFETCH = "while pgrep ^bootwarm >/dev/null; do sleep 0.1; done"


def starter():
    """A program that maps and opens the files that it is told to, and then waits."""
    with tempfile.TemporaryDirectory() as folder:
        run("cc", "-static", SOURCE / "tests/cli/record/starter.c", "-o", f"{folder}/starter")
        return Path(folder, "starter").read_bytes()


def run_starter(boot, variables, name="starter"):
    """A cold start, which lasts until bootwarm has left it."""
    wait = "sleep 1; until pgrep -x starter >&2; do sleep 0.2; done; " + WAIT_FOR_PREFETCH
    boot.check(f"{DROP_CACHES}; ({wait}) | "
               + as_user(f"{variables} bootwarm run --name {name} -- starter"))


@contextlib.contextmanager
def booted(recipe, **options):
    with Guest(recipe) as guest:
        guest.put("/usr/local/bin/starter", starter(), 0o755)
        guest.put("/srv/known", KNOWN_FILE)
        guest.put("/srv/other", KNOWN_FILE)
        guest.put("/usr/local/bin/toucher", "#!/bin/sh" + USE_KNOWN_PAGES, 0o755)
        guest.put("/etc/sudoers.d/user", "user ALL=NOPASSWD:SETENV: ALL\n", 0o440)
        with guest.boot(model="instant", observe=False, timeout=1200,
                        options="rd.bootwarm=0", **options) as boot:
            boot.wait_ready().check("useradd --create-home --uid 1000 user")
            yield boot
            boot.cut_power()


@pytest.fixture(scope="module")
def boot():
    with booted(SERVER) as boot:
        yield boot


def as_user(script):
    return ("setpriv --reuid user --regid user --init-groups --reset-env "
            f"sh -ec {shlex.quote(script)}")


def shown(boot, name):
    return json.loads(boot.check(as_user(f"bootwarm show --json --name {name}")))


def pages_of(listed, path):
    return blocks((extent["offset"], extent["length"])
                  for extent in listed["extents"] if extent.get("path") == path)


def in_runs(runs):
    return {page for first, count in runs for page in range(first, first + count)}


@pytest.fixture(scope="module")
def toucher(boot):
    boot.check(as_user("sudo bootwarm record -- toucher"))


def check_known_pages(boot):
    """Warm and then cold, while another process reads another file."""
    reader = boot.check("(while :; do cat /srv/other; sleep 0.2; done) >/dev/null 2>&1 & echo $!")
    state = boot.check(f"cat /srv/known >/dev/null; {TRACE_STATE}")
    boot.check("bootwarm record --user user --name warm -- toucher")
    assert resident_pages(boot, "/srv/known") == 256
    boot.check(f"{DROP_CACHES}; bootwarm record --user user --name cold -- toucher")
    boot.check(f"kill {reader}")
    # Before the report reads the file's first page, to see whether it is ELF.
    n_read = resident_pages(boot, "/srv/known")
    assert boot.check(TRACE_STATE) == state

    for name in ("warm", "cold"):
        listed = shown(boot, name)
        paths = {file["path"] for file in listed["files"]}
        assert pages_of(listed, "/srv/known") == KNOWN_PAGES
        assert {"/usr/bin/perl", "/usr/bin/dd", "/usr/bin/sh", "/etc/ld.so.cache"} <= paths
        assert not [path for path in paths if path.endswith(("/other", "/sleep", "/bootwarm"))
                    or "libtracefs" in path]

        report = json.loads(boot.check(as_user(f"bootwarm report --json --name {name}")))
        known, = (file for file in report["files"] if file["path"] == "/srv/known")
        assert in_runs(known["used_pages"]) == KNOWN_PAGES
        assert known["reads_recorded"] == (name == "cold")
    assert len(in_runs(known["cold"]["pages"])) == n_read
    assert in_runs(known["cold"]["pages"]) > KNOWN_PAGES


def test_only_the_commands_pages_are_recorded(boot):
    check_known_pages(boot)


def test_the_command_and_its_list_are_the_callers(boot):
    printed = boot.check(as_user("sudo bootwarm record --name who -- "
                                 "sh -c 'id -un; echo $HOME; sudo cat /etc/shadow >/dev/null'"))
    assert printed.split() == ["user", "/home/user"]
    assert boot.check(f"stat -c '%U %a' {LISTS} {LISTS}/who.list") == "user 700\nuser 600\n"
    assert "/etc/shadow" not in boot.check(as_user("bootwarm export --name who"))
    refused = boot.run("HOME=/home/user bootwarm replay --name who")
    assert refused.status == 1 and "another user's" in refused.stderr


@pytest.mark.parametrize("command, ending", [
    ("sh -c 'exit 7'", 7 << 8), ("sh -c 'kill -USR1 $$'", 10), ("/nowhere", 127 << 8),
    ("/etc/passwd", 126 << 8),
    # The signal goes to the recorder.
    ("""sh -c 'trap "exit 9" TERM; kill $PPID; while :; do sleep 0.1; done'""", 9 << 8),
])
def test_the_recorder_ends_as_its_command_does(boot, command, ending):
    waited = f"perl -e 'system @ARGV; print $?' bootwarm record --name ending -- {command}"
    assert int(boot.check(waited)) == ending
    saved = boot.run("bootwarm reset --name ending").stdout.startswith("Removed")
    assert saved == command.startswith("sh")


def test_a_child_that_outlives_its_launcher_is_recorded(boot):
    boot.check("bootwarm record --user user --name late -- sh -c '(sleep 1; toucher) &'")
    assert pages_of(shown(boot, "late"), "/srv/known") == KNOWN_PAGES


def test_long_reads_of_cached_pages_count_as_far_as_they_went(boot):
    boot.check("head -c 4M /dev/urandom >/srv/long; bootwarm record --user user -- "
               "dd if=/srv/long of=/dev/null bs=1M skip=1 count=2")
    assert pages_of(shown(boot, "dd"), "/srv/long") == set(range(256, 768))


def test_a_killed_recorder_leaves_nothing_behind(boot):
    state = boot.check(TRACE_STATE)
    during = boot.run(f"bootwarm record --name killed -- sh -c '{TRACE_STATE}; "
                      "bootwarm record -- true; kill -KILL $PPID'")
    assert "bootwarm_command\n" in during.stdout and during.stdout.endswith("\n4096\n")
    assert "another command is being recorded" in during.stderr
    boot.check("flock /run/bootwarm-command.lock true")
    assert boot.check(TRACE_STATE) == state


def test_run_prefetches_a_named_list(boot, toucher):
    boot.check(f"{DROP_CACHES}; {as_user('bootwarm run --name toucher -- true')}")
    boot.check(WAIT_FOR_PREFETCH)
    assert resident_pages(boot, "/srv/known") == len(KNOWN_PAGES)
    assert resident_pages(boot, "/srv/other") == 0


def cached_share(boot, path):
    return resident_pages(boot, path) / math.ceil(int(boot.check(f"stat -c %s {path}")) / 4096)


@pytest.fixture
def set_rotational(boot):
    flag = "/sys/block/sda/queue/rotational"
    before = boot.check(f"cat {flag}").strip()
    yield lambda value: boot.check(f"echo {value} >{flag}")
    boot.check(f"echo {before} >{flag}")


@pytest.fixture(scope="module")
def libraries(boot):
    """For nginx: a small one, a large one, and one with much that is never loaded."""
    boot.check("""mkdir /srv/lib; cd /usr/lib/x86_64-linux-gnu
        cp libssl.so.3 libcrypto.so.3 libz.so.1 /srv/lib
        head -c 3M /dev/urandom >>/srv/lib/libz.so.1""")
    return "/srv/lib/libssl.so.3", "/srv/lib/libcrypto.so.3", "/srv/lib/libz.so.1"


def test_on_flash_run_without_a_list_prefetches_by_prediction(boot, libraries, set_rotational):
    """The program may not be executed, so nothing but the prefetch reads it or its libraries."""
    set_rotational(0)
    boot.check(f"cp /usr/sbin/nginx /srv/unrun; chmod 644 /srv/unrun; {DROP_CACHES}")
    assert boot.run(as_user("LD_LIBRARY_PATH=/srv/lib bootwarm run -- /srv/unrun")).status == 126
    boot.check(WAIT_FOR_PREFETCH)
    small, large, padded = (cached_share(boot, path) for path in libraries)
    assert 0.1 < small < 0.6 and 0.1 < large < 0.5 and 0 < padded < 0.1


def test_on_a_rotating_disk_it_reads_whole_what_costs_many_seeks(boot, set_rotational):
    set_rotational(1)
    boot.check("cd /usr/local/lib; head -c 1536K /dev/zero >dense; head -c 64M /dev/zero >sparse")
    run_starter(boot, "MAP=/usr/local/lib/dense:/usr/local/lib/sparse")
    assert cached_share(boot, "/usr/local/lib/dense") == 1
    assert cached_share(boot, "/usr/local/lib/sparse") < 0.05
    learnt = pages_of(shown(boot, "starter"), "/usr/local/lib/sparse")
    assert set(range(0, 2**14, 2**11)) <= learnt and len(learnt) <= 8 * 16


def test_on_a_rotating_disk_a_cold_command_waits_for_its_list(boot, toucher, set_rotational):
    set_rotational(1)
    count = "bootwarm run --name toucher -- fincore --noheadings --output PAGES /srv/known"
    boot.check(f"cp -p {LISTS}/toucher.list /run/; {DROP_CACHES}")
    assert int(boot.check(as_user(count))) >= len(KNOWN_PAGES)
    boot.check(f"{WAIT_FOR_PREFETCH}; cp -p /run/toucher.list {LISTS}")


def test_run_leaves_out_the_list_of_another_program_of_that_name(boot):
    boot.check("""mkdir /srv/a /srv/b; cp /usr/bin/cat /srv/a/twin; cp /usr/bin/cat /srv/b/twin
        bootwarm record --user user -- /srv/a/twin /srv/other >/dev/null""")
    for folder, n_pages in (("a", 256), ("b", 0)):
        boot.check(f"{DROP_CACHES}; {as_user(f'bootwarm run -- /srv/{folder}/twin')}; "
                   + WAIT_FOR_PREFETCH)
        assert resident_pages(boot, "/srv/other") == n_pages


def test_root_also_counts_calls_and_finds_functions(boot):
    boot.check("bootwarm record --user user --name counted -- "
               "dd if=/srv/known of=/dev/null bs=50k count=4")
    reads = boot.check(as_user("bootwarm export --name counted | grep '^#calls.read'"))
    assert reads.split()[-1].split(",")[3] == "4"
    boot.check(as_user("OPEN=/srv/known sudo -E bootwarm record --name ordered "
                       "--functions /usr/local/bin/starter -- starter"))
    names = boot.check(as_user("bootwarm export --functions --name ordered")).split()
    assert names.index("main") < names.index("hold_open") and "touch" not in names


def test_the_user_unit_prefetches_at_login(boot, toucher):
    enable = "XDG_RUNTIME_DIR=/run/user/1000 systemctl --user enable bootwarm-replay@toucher"
    boot.check(f"systemctl start user@1000; {as_user(enable)}; systemctl stop user@1000")
    boot.check(DROP_CACHES)
    assert resident_pages(boot, "/srv/known") == 0
    wait = "XDG_RUNTIME_DIR=/run/user/1000 systemctl --user list-jobs | grep -q bootwarm"
    boot.check(f"systemctl start user@1000; while {as_user(wait)}; do sleep 0.2; done")
    assert resident_pages(boot, "/srv/known") == len(KNOWN_PAGES)
    boot.check("systemctl stop user@1000")


@pytest.mark.parametrize("refresh", [
    "bootwarm refresh --hook", f"{as_user('bootwarm run -- versioned')}; {WAIT_FOR_PREFETCH}",
], ids=["hook", "run"])
def test_a_named_list_follows_an_update_and_stays_its_owners(boot, refresh):
    boot.check("""cd /usr/local/lib; rm -f libv.so.*; head -c 64K /dev/urandom >libv.so.1.0
        ln -s libv.so.1.0 libv.so.1
        printf '#!/bin/sh\\ncat /usr/local/lib/libv.so.1 >/dev/null' >../bin/versioned
        chmod +x ../bin/versioned; bootwarm record --user user -- versioned
        head -c 96K /dev/urandom >libv.so.1.1; ln -sf libv.so.1.1 libv.so.1; rm libv.so.1.0""")
    assert boot.run(as_user("bootwarm verify --name versioned")).status == 3
    boot.check(refresh)
    boot.check(as_user("bootwarm verify --name versioned"))
    assert boot.check(f"stat -c '%U %a' {LISTS}/versioned.list") == "user 600\n"
    boot.check(f"{DROP_CACHES}; {as_user('bootwarm replay --name versioned')}")
    assert resident_pages(boot, "/usr/local/lib/libv.so.1.1") == 24
