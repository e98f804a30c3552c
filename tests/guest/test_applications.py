"""Recording a command, and prefetching for it. Judged by fincore and by the kernel's own state."""

import contextlib
import json
import math
import shlex

import pytest

from probes import (DROP_CACHES, FAULT_AROUND, KNOWN_FILE, KNOWN_PAGES, USE_KNOWN_PAGES, blocks,
                    resident_pages)
from vm import SERVER, Guest

LISTS = "/home/user/.local/state/bootwarm"
TRACE_STATE = f"cd /sys/kernel/tracing; ls instances; cat kprobe_events {FAULT_AROUND}"
WAIT_FOR_PREFETCH = "while pgrep ^bootwarm >/dev/null; do sleep 0.1; done"


@contextlib.contextmanager
def booted(recipe):
    with Guest(recipe) as guest:
        guest.put("/srv/known", KNOWN_FILE)
        guest.put("/srv/other", KNOWN_FILE)
        guest.put("/usr/local/bin/toucher", "#!/bin/sh" + USE_KNOWN_PAGES, 0o755)
        guest.put("/etc/sudoers.d/user", "user ALL=NOPASSWD: ALL\n", 0o440)
        with guest.boot(model="instant", observe=False, timeout=1200,
                        options="rd.bootwarm=0") as boot:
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


@pytest.mark.parametrize("rotational", [0, 1])
def test_run_without_a_list_prefetches_by_prediction(boot, libraries, set_rotational, rotational):
    """The program may not be executed, so nothing but the prefetch reads it or its libraries."""
    set_rotational(rotational)
    boot.check(f"cp /usr/sbin/nginx /srv/unrun; chmod 644 /srv/unrun; {DROP_CACHES}")
    assert boot.run(as_user("LD_LIBRARY_PATH=/srv/lib bootwarm run -- /srv/unrun")).status == 126
    boot.check(WAIT_FOR_PREFETCH)
    small, large, padded = (cached_share(boot, path) for path in libraries)
    assert 0 < padded < 0.1
    if rotational:
        assert small == 1 and large > 0.99
    else:
        assert 0.1 < small < 0.6 and 0.1 < large < 0.5


def test_run_also_predicts_if_the_list_is_of_another_program_of_that_name(boot, set_rotational):
    """Of the padding, only a prediction for a rotating disk reads the end."""
    boot.check("""mkdir /srv/a /srv/b; cp /usr/bin/sleep /srv/a/twin; cp /usr/bin/sleep /srv/b/twin
        head -c 1M /dev/urandom | tee -a /srv/a/twin >>/srv/b/twin
        bootwarm record --user user -- /srv/a/twin 0""")
    set_rotational(1)
    for folder, is_predicted in (("a", False), ("b", True)):
        boot.check(DROP_CACHES)
        pid = boot.check(as_user(f"bootwarm run -- /srv/{folder}/twin 600 >/dev/null 2>&1 & "
                                 "echo $!")).strip()
        boot.check(f"until grep -qx twin /proc/{pid}/comm; do sleep 0.1; done; "
                   f"{WAIT_FOR_PREFETCH}; kill {pid}")
        assert (cached_share(boot, f"/srv/{folder}/twin") == 1) == is_predicted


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
