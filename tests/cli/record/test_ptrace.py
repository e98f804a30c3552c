"""`record -- COMMAND` with no root: what it finds, and that the command behaves as if untraced."""
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from recording_user import AS_USER, wait_until

MIB_PAGES = 256


@pytest.fixture(scope="module", autouse=True)
def data(user):
    (user.home / "data").write_bytes(b"x" * 2**23)
    (user.home / "data").chmod(0o644)


def test_reads_are_recorded_to_the_page_and_counted(user):
    user.record("./workload")
    before = user.calls()
    user.record("./workload", "reads")
    assert user.pages("data") == {0, 9, 10, 20, 21, 30, 40, 50, 60, 70, *range(256, 512)}
    assert "out" not in user.entries()
    assert {kind: [n - before[kind][i] for i, n in enumerate(counts)]
            for kind, counts in user.calls().items()} == {
        "open": [1, 0, 0, 0, 0, 0, 1], "read": [2, 6, 0, 0, 0, 1, 0],
        "write": [0, 2, 1, 0, 0, 0, 0], "seek": [0, 0, 0, 0, 1, 0, 0]}


def test_each_summary_counts_only_the_files_that_are_read(user):
    told = user.record("sh", "-c", ": <data").stderr
    n_read = sum(bool(user.pages(path)) for path in user.entries())
    assert "data" in user.entries() and f"recorded {n_read} files" in told
    assert f"{n_read} files (and " in user.run("show", "--name", "n").stdout
    assert ["n", str(n_read)] in [line.split()[:2] for line in user.run("lists").stdout.split("\n")]


def test_a_read_that_bypasses_the_cache_is_not_listed(user):
    user.record("./workload", "direct")
    assert not user.pages("data")


def test_a_crowded_log_still_takes_files_that_are_read(user):
    with open(user.home / "sparse", "wb") as sparse:
        sparse.truncate(2**31)
    user.record("./workload", "crowds")
    assert user.pages("data") == {0} and user.pages(os.path.realpath("/usr/bin/head"))


def test_mapped_pages_are_seen_however_the_mapping_ends(user):
    user.record("./workload", "maps")
    assert user.pages("data") == {mib * MIB_PAGES for mib in range(1, 7)}
    entries = user.entries()
    assert os.path.realpath("/bin/true") in entries
    assert not [path for path in entries if "bootwarm" in path or "libasan" in path]


def test_lookups_name_each_link_and_folder_on_the_way(user):
    subprocess.run(["sh", "-ec", """umask 022; mkdir -p lib/real listed empty unseen
        echo 1 >lib/real/v.1; echo 2 >lib/target; touch $(seq -f listed/%0200g 200)
        ln -s real lib/now; ln -s ../now/v.1 lib/real/v; ln -s target lib/only-read
        ln -s /bin/sh shell; ln -s loop loop
        printf '#!%s/shell\\ncat lib/now/v empty/none loop; readlink lib/only-read; : listed/*' \\
            "$PWD" >script; chmod +x script"""], cwd=user.home, check=True)
    assert user.record("./script").stdout == "1\ntarget\n"
    entries = user.entries()
    assert {"script", "shell", "lib/now", "lib/real/v", "lib/real/v.1", "lib/only-read", "empty",
            "loop"} <= set(entries)
    assert not {"unseen", "lib/target"} & set(entries) and "lookup" not in entries["listed"]
    loader = subprocess.check_output(["ldd", "/bin/sh"], text=True).split()[-2]
    assert f"{os.path.realpath(os.path.dirname(loader))}/{os.path.basename(loader)}" in entries


def test_a_refresh_follows_a_link_and_keeps_the_counts(user):
    (user.home / "libv.so.1.0").write_bytes(b"1" * 9000)
    (user.home / "libv.so.1").symlink_to("libv.so.1.0")
    user.record("cat", "libv.so.1")
    calls = user.calls()
    (user.home / "libv.so.1.1").write_bytes(b"2" * 9000)
    (user.home / "libv.so.1").unlink()
    (user.home / "libv.so.1").symlink_to("libv.so.1.1")
    user.run("refresh", "--name", "n")
    assert user.pages("libv.so.1.1")
    assert user.calls() == calls and sum(calls["read"]) > 0


@pytest.mark.parametrize("script, status", [
    ("exit 7", 7), ("kill -USR1 $$", -signal.SIGUSR1), ("kill -TRAP $$", -signal.SIGTRAP),
    ("trap 'exit 9' TERM; kill $PPID; while :; do sleep 0.01; done", 9)])
def test_the_recorder_ends_as_its_command_does(user, script, status):
    done = user.record("sh", "-c", f"ulimit -c 0; cat; {script}", stdin="in", status=status)
    assert done.stdout == "in" and "recorded" in done.stderr


def test_a_missing_command_keeps_the_old_list(user):
    user.record("true")
    before = user.profile()
    assert "cannot run" in user.record("/nowhere", status=127).stderr
    assert user.profile() == before


def test_a_stopped_child_stays_stopped(user):
    user.record("./workload", "stops")


def test_many_busy_threads_do_not_starve_the_first(user):
    user.record("./workload", "competes")


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_child_that_stays_runs_on_with_no_breakpoint(user, ending):
    with user.start("record", "--functions", "workload", "--", "./workload", "stays") as recorder:
        process = Path("/proc", recorder.stdout.readline().strip())
        wait_until(lambda: "poll" in (process / "wchan").read_text())
        recorder.send_signal(ending)
        assert recorder.wait() == (0 if ending == signal.SIGTERM else -ending)
        wait_until(lambda: all("TracerPid:\t0\n" in (thread / "status").read_text()
                               for thread in (process / "task").iterdir()))
        assert recorder.communicate()[0] == "unharmed\n"


def test_a_debugger_gets_its_children(user):
    assert "uses ptrace" in user.record("./workload", "debugs", functions="workload").stderr
    assert "after_all" in user.functions()


def test_a_process_that_closes_itself_is_let_go(user):
    said = user.record("./workload", "closes", functions="workload").stderr
    assert "workload forbids looking into its memory" in said and "sudo" in said


def test_a_program_that_cannot_be_read_runs_unrecorded(user):
    Path(shutil.copy(user.home / "workload", user.home / "secret")).chmod(0o111)
    done = user.record("./secret", "user", status=1)
    assert done.stdout and "secret forbids" in done.stderr and "nothing was recorded" in done.stderr


def test_a_set_user_id_program_keeps_its_privilege(user):
    program, as_root = user.home / "privileged", [] if AS_USER else ["sudo", "-n"]
    subprocess.run([*as_root, "install", "-o", "1234", "-m", "4755", user.home / "workload",
                    program], check=True)
    done = user.record("sh", "-c", "./privileged user; :")
    assert done.stdout == "1234\n" and f"{program} is set-user-ID" in done.stderr


def test_a_forbidden_ptrace_is_named_and_the_command_is_not_run(user):
    # The leak checker needs ptrace too.
    wrapper = ["./workload", "no-ptrace", "env", "ASAN_OPTIONS=detect_leaks=0"]
    done = subprocess.run([*AS_USER, *wrapper, user.program, "record", "--", "echo"],
                          timeout=120, **user.options)
    assert (done.returncode, done.stdout) == (1, "")
    assert "ptrace" in done.stderr and "with sudo" in done.stderr


@pytest.mark.parametrize("args, words", [
    (["--exact", "true"], "--exact needs"), (["--user", "root", "true"], "only root"),
    ([], "recording a boot needs privilege")])
def test_what_needs_root_says_so(user, args, words):
    assert words in user.run("record", *args, status=1).stderr
