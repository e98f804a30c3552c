"""A change to an image is whole or not at all, whatever stops it and whoever runs beside it."""
import fcntl
import os
import random
import resource
import shutil
import signal
import subprocess
import tempfile
import time
from collections import namedtuple
from pathlib import Path

import pytest

from ext_images import Image, disk_of, read_at, tool, write_at

MIB = 2**20
FILES = [f"/usr/lib/lib{number:03}".ljust(60, "x") for number in range(40)]
IS_ROOT = os.geteuid() == 0
OBEYS_MODES = ("setpriv", "--bounding-set=-dac_override,-dac_read_search") if IS_ROOT else ()
# Not the sanitized one, which takes no preloaded library and is slow to start.
PROGRAM = Path(os.environ.get("BOOTWARM_BUILD", "build")).resolve() / "bootwarm"

Call = namedtuple("Call", "name path offset length")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("preload") / "failing_writes.so"
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", path,
                    Path(__file__).with_name("failing_writes.c"), "-ldl"], check=True)
    return path


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    root, dice = tmp_path_factory.mktemp("tree"), random.Random(1)
    for path in (root / path[1:] for path in FILES):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(dice.randbytes(2000))
    return root


def data_ranges(path):
    with open(path, "rb") as file:
        ranges, at = [], 0
        try:
            while True:
                start = os.lseek(file.fileno(), at, os.SEEK_DATA)
                at = os.lseek(file.fileno(), start, os.SEEK_HOLE)
                ranges.append((start, at))
        except OSError:
            return ranges


class Subject:
    """An image, its bytes before and after an embedding, and the calls which that makes."""

    def __init__(self, kind, tree, library, folder):
        self.library, self.folder, self.offset = library, folder, 0
        self.path, self.undo = folder / "image", folder / "image.bootwarm-undo"
        self.profile, self.few = folder / "profile", folder / "few"
        self.options = ["--embed", *(["--gather"] if kind == "gather" else [])]
        self.profile.write_text("\n".join(FILES[9::-3] if kind == "gather" else FILES))
        self.few.write_text("\n".join(FILES[:3]))
        block_bytes = 4096 if kind == "first" else 1024
        Image.make(self.path, tree, f"-t ext4 -O ^has_journal -b {block_bytes}", "1M")
        if kind == "again":
            assert self.embed(profile=self.few).returncode == 0
        if kind == "partition":
            disk_of(self.path, "gpt", [(self.path.rename(folder / "bare"), "")])
            self.offset = MIB
        self.before = self.path.read_bytes()
        self.reset()
        self.data_before = data_ranges(self.path)
        self.calls = self.calls_of(self.embed)
        self.after = self.path.read_bytes()
        assert self.after != self.before and self.passes_e2fsck() and self.says_clean()
        self.reset()

    def reset(self, contents=None):
        """With a hole for each page of zeroes."""
        contents = contents or self.before
        with open(self.path, "wb") as file:
            file.truncate(len(contents))
            for at in range(0, len(contents), 4096):
                if contents[at:at + 4096] != bytes(4096):
                    os.pwrite(file.fileno(), contents[at:at + 4096], at)

    def start(self, *args, how="", at=0, **kwargs):
        env = {**os.environ, "LD_PRELOAD": str(self.library), "UPSET_HOW": how,
               "UPSET_AT": str(at), "UPSET_LOG": str(self.folder / "log")}
        return subprocess.Popen([PROGRAM, *args], env=env, text=True, stdout=subprocess.DEVNULL,
                                stderr=subprocess.PIPE, **kwargs)

    def start_embed(self, profile=None, path=None, **kwargs):
        return self.start("build", profile or self.profile, "--image", path or self.path,
                          *self.options, "-o", self.folder / "list", **kwargs)

    def start_read(self, **kwargs):
        return self.start("build", self.profile, "--image", self.path, "-o", self.folder / "read",
                          **kwargs)

    def embed(self, **kwargs):
        return finish(self.start_embed(**kwargs))

    def read(self, **kwargs):
        return finish(self.start_read(**kwargs))

    def calls_of(self, run):
        (self.folder / "log").write_text("")
        assert run().returncode == 0
        rows = (line.split("\t") for line in (self.folder / "log").read_text().splitlines())
        return [Call(name, Path(path), int(at), int(n)) for name, path, at, n in rows]

    def image_writes(self):
        """Their numbers among the calls."""
        return [number for number, call in enumerate(self.calls, 1)
                if call[:2] == ("write", self.path)]

    def kill_before_last_write(self, **kwargs):
        result = self.embed(how="kill", at=self.image_writes()[-1], **kwargs)
        assert result.returncode == -signal.SIGKILL and not self.is_whole()

    def is_whole(self):
        return self.path.read_bytes() in (self.before, self.after)

    def is_as_it_was(self):
        return self.path.read_bytes() == self.before and data_ranges(self.path) == self.data_before

    def passes_e2fsck(self):
        return "passed" in tool("sh", "-c", 'e2fsck -fn "$0" >/dev/null && echo passed',
                                f"{self.path}?offset={self.offset}", statuses=range(16))

    def says_clean(self):
        """-f makes it read what it otherwise refuses."""
        # Debian 13's takes no offset, so it gets a copy of the file system.
        with tempfile.NamedTemporaryFile() as bare:
            Path(bare.name).write_bytes(self.path.read_bytes()[self.offset:])
            said = tool("dumpe2fs", "-fh", bare.name, statuses=range(256))
        return any(line.split() == ["Filesystem", "state:", "clean"] for line in said.splitlines())

    def assert_whole_or_marked(self):
        assert self.is_whole() or not (self.says_clean() or self.passes_e2fsck())

    def assert_next_run_leaves_it_whole(self):
        assert self.read().returncode == 0
        assert self.is_as_it_was() or self.path.read_bytes() == self.after
        assert not self.undo.exists()


def finish(process):
    try:
        process.said = process.communicate(timeout=60)[1]
    finally:
        process.kill()
    return process


@pytest.fixture
def subject(request, tree, library, tmp_path):
    return Subject(getattr(request, "param", "first"), tree, library, tmp_path.resolve())


@pytest.fixture
def read(bootwarm, subject):
    """Opens the image with the sanitized program."""
    return lambda path=subject.path, **kwargs: bootwarm(
        "build", subject.profile, "--image", path, "-o", subject.folder / "read", **kwargs).stderr


every_kind = pytest.mark.parametrize("subject", ["first", "again", "partition"], indirect=True)


@pytest.mark.parametrize("subject", ["first", "again", "partition", "gather"], indirect=True)
@pytest.mark.parametrize("how", ["kill", "tear", "fail-on"])
def test_the_next_run_mends_an_end_at_any_call(how, subject):
    n_half_changed = 0
    for at in range(1, len(subject.calls) + 1):
        subject.reset()
        assert subject.embed(how=how, at=at).returncode == (1 if how == "fail-on" else -9)
        n_half_changed += not subject.is_whole()
        subject.assert_whole_or_marked()
        subject.assert_next_run_leaves_it_whole()
    assert n_half_changed >= len(subject.image_writes()) - 1 > 3


@every_kind
@pytest.mark.parametrize("how", ["term", "fail", "fill"])
def test_the_image_is_whole_at_once_after_an_error_or_a_signal(how, subject):
    for at, call in enumerate(subject.calls, 1):
        if how == "fill" and call.name != "write":
            continue
        subject.reset()
        result = subject.embed(how=how, at=at)
        if "the image is as it was" in result.said:
            assert result.returncode == 1 and subject.is_as_it_was()
        else:
            assert how == "term" or call.path != subject.path
            assert subject.path.read_bytes() == subject.after
        assert subject.undo.exists() == (how == "fail" and call[:2] == ("unlink", subject.undo))
        subject.undo.unlink(missing_ok=True)


@every_kind
def test_a_limit_on_file_sizes_leaves_the_image_as_it_was(subject):
    last = max(subject.calls[number - 1].offset for number in subject.image_writes())
    result = subject.embed(restore_signals=False, preexec_fn=lambda: resource.setrlimit(
        resource.RLIMIT_FSIZE, (last + 1, last + 1)))
    assert result.returncode == 1 and "File too large" in result.said
    assert subject.is_as_it_was() and not subject.undo.exists()


@every_kind
@pytest.mark.parametrize("how", ["kill", "tear", "fail-on"])
def test_the_recovery_may_end_at_any_call_too(how, subject):
    subject.kill_before_last_write()
    calls = subject.calls_of(subject.read)
    numbers = [at for at, call in enumerate(calls, 1) if call.path in (subject.path, subject.undo)]
    assert len(numbers) > len(subject.image_writes())
    for at in numbers:
        subject.reset()
        subject.kill_before_last_write()
        result = subject.read(how=how, at=at)
        assert how != "fail-on" or subject.is_whole() or "Input/output error" in result.said
        subject.assert_whole_or_marked()
        subject.assert_next_run_leaves_it_whole()


@every_kind
def test_each_step_is_on_the_disk_before_the_next(subject):
    def step(call):
        place = {subject.path: "image", subject.undo: "undo", subject.folder: "folder"}[call.path]
        is_superblock = (call.offset, call.length) == (subject.offset + 1024, 1024)
        return f"{call.name} {'superblock' if is_superblock else place}"

    end = subject.calls.index(Call("unlink", subject.undo, 0, 0))
    steps = [step(call) for call in subject.calls[:end] if call.name != "chown"]
    assert [now for now, last in zip(steps, [None, *steps]) if now != last] == [
        "write undo", "fsync undo", "fsync folder", "write superblock", "fsync image",
        "write image", "fsync image", "write superblock", "fsync image"]


@pytest.mark.parametrize("subject", ["again"], indirect=True)
def test_a_power_cut_may_keep_any_sectors_of_a_step(subject):
    def state_before(at):
        subject.reset()
        subject.undo.unlink(missing_ok=True)
        subject.embed(how="kill", at=at)
        return subject.path.read_bytes()

    syncs = [at for at, call in enumerate(subject.calls, 1) if call[:2] == ("fsync", subject.path)]
    states = [subject.before, *map(state_before, syncs)]
    undo, dice = subject.undo.read_bytes(), random.Random(1)
    assert len(set(states)) == 4
    for old, new in zip(states, states[1:]):
        sectors = [at for at in range(0, len(old), 512) if old[at:at + 512] != new[at:at + 512]]
        for kept in (sectors[:1], sectors[1:], *(dice.sample(sectors, len(sectors) // 2)
                                                 for _ in range(3))):
            subject.reset(old)
            subject.undo.write_bytes(undo)
            for at in kept:
                write_at(subject.path, at, new[at:at + 512])
            assert subject.read().returncode == 0 and subject.is_whole()


def test_a_second_try_gives_the_same_image(subject, bootwarm):
    subject.kill_before_last_write()
    bootwarm("build", subject.profile, "--image", subject.path, "--embed", "-o",
             subject.folder / "list")
    assert subject.path.read_bytes() == subject.after and not subject.undo.exists()


@pytest.mark.parametrize("verb", ["verify", "refresh", "report --json", "predict"])
def test_any_verb_recovers(verb, subject, bootwarm):
    subject.kill_before_last_write()
    operand = FILES[0] if verb == "predict" else subject.folder / "list"
    bootwarm(*verb.split(), operand, "--image", subject.path, status=(0, 1, 3))
    assert subject.is_as_it_was() and not subject.undo.exists()


def test_the_undo_file_is_found_through_a_link_and_is_private(subject, read):
    for name in ("one", "other"):
        (subject.folder / name).mkdir()
        (subject.folder / name / "link").symlink_to("../image")
    subject.kill_before_last_write(path=subject.folder / "one/link", umask=0)
    assert subject.undo.stat().st_mode & 0o777 == 0o600
    read(subject.folder / "other/link")
    assert subject.is_as_it_was()


def test_an_image_may_move_with_its_undo_file(subject, read):
    subject.kill_before_last_write()
    copy = shutil.copy(subject.path, subject.folder / "copy")
    said = read(copy, status=1)
    assert "was interrupted" in said and "copy.bootwarm-undo cannot undo that: it is miss" in said
    shutil.copy(subject.undo, f"{copy}.bootwarm-undo")
    read(copy)
    assert copy.read_bytes() == subject.before


def test_an_image_that_cannot_be_written_is_refused_until_it_can(subject, read):
    subject.kill_before_last_write()
    subject.path.chmod(0o444)
    assert "cannot be written to undo that (Permission" in read(status=1, wrapper=OBEYS_MODES)
    subject.path.chmod(0o644)
    read()
    assert subject.is_as_it_was()


def test_a_folder_that_takes_no_undo_file_leaves_the_image_alone(subject, bootwarm):
    (subject.folder / "closed").mkdir()
    path = subject.path.rename(subject.folder / "closed/image")
    path.parent.chmod(0o555)
    said = bootwarm("build", subject.profile, "--image", path, "--embed", "-o",
                    subject.folder / "list", status=1, wrapper=OBEYS_MODES).stderr
    path.parent.chmod(0o755)
    assert "image.bootwarm-undo: Permission denied" in said and path.read_bytes() == subject.before


@pytest.mark.parametrize("since", ["made again", "forced", "completed and changed"])
def test_an_undo_file_is_not_applied_to_a_later_image(since, subject, tree, read):
    subject.kill_before_last_write()
    if since == "made again":
        Image.make(subject.path, tree, "-t ext4 -O ^has_journal -b 4096", "1M")
    elif since == "forced":
        tool("debugfs", "-f", "-", input=f"open -w -f {subject.path}\nfeature -FEATURE_I31\n")
        tool("e2fsck", "-fy", subject.path, statuses=(0, 1))
    else:
        subject.reset(subject.after)
        Image(subject.path).change("rm /usr/lib/bootwarm/boot.list", "rmdir /usr/lib/bootwarm")
    later = subject.path.read_bytes()
    assert subject.undo.exists() and subject.passes_e2fsck()
    read()
    assert subject.path.read_bytes() == later and not subject.undo.exists()


def test_e2fsck_leaves_a_half_changed_image_for_bootwarm(subject, read):
    subject.kill_before_last_write()
    tool("e2fsck", "-fy", subject.path, statuses=(8, 12))
    read()
    assert subject.is_as_it_was()


def test_a_damaged_undo_file_is_not_applied(subject, read):
    subject.kill_before_last_write()
    half_changed, undo = subject.path.read_bytes(), subject.undo.read_bytes()
    flips = [0, *range(16, 32, 3), *random.Random(1).sample(range(32, len(undo)), 3)]
    for damaged in (b"", undo[:20], undo[:-1], undo + b"\0",
                    *(undo[:at] + bytes([undo[at] ^ 0x80]) + undo[at + 1:] for at in flips)):
        subject.undo.write_bytes(damaged)
        assert "it is damaged, or does not fit the image; make the image again" in read(status=1)
        assert subject.path.read_bytes() == half_changed
    subject.undo.write_bytes(undo.replace(b"undo 1", b"undo 2", 1))
    assert "newer format" in read(status=1) and subject.undo.exists()


def test_an_undo_file_that_another_user_could_have_made_is_not_applied(subject, read):
    subject.kill_before_last_write()
    half_changed = subject.path.read_bytes()
    if IS_ROOT:
        os.chown(subject.undo, 12345, -1)
    else:
        subject.undo.chmod(0)
    assert "belongs to another user" in read(status=1)
    subject.undo.symlink_to(subject.undo.rename(subject.folder / "elsewhere"))
    read(status=1)
    subject.undo.unlink()
    os.mkfifo(subject.undo)
    read(status=1)
    assert subject.path.read_bytes() == half_changed


def test_the_file_stays_itself_and_stays_sparse(subject):
    os.truncate(subject.path, 40 << 30)
    os.link(subject.path, subject.folder / "twin")
    subject.path.chmod(0o640)
    assert subject.embed().returncode == 0
    changed = [at for at in range(0, MIB, 4096)
               if subject.before[at:at + 4096] != subject.after[at:at + 4096]]
    assert read_at(subject.folder / "twin", 0, MIB) == subject.after
    assert subject.path.stat().st_mode & 0o777 == 0o640
    assert {at for start, end in data_ranges(subject.path) for at in range(start, end, 4096)} == {
        *changed, *(at for start, end in subject.data_before for at in range(start, end, 4096))}


def test_the_same_list_again_writes_nothing(subject):
    subject.embed()
    written = {call.path for call in subject.calls_of(subject.embed)}
    assert written and not written & {subject.path, subject.undo}


def wait_until_blocked(subject, processes):
    """Until each of them waits for a lock on the image."""
    inode = f":{subject.path.stat().st_ino} "
    while len(processes) > sum("->" in line and inode in line
                               for line in Path("/proc/locks").read_text().splitlines()):
        assert all(process.poll() is None for process in processes)
        time.sleep(0.01)


@pytest.mark.parametrize("ending", [signal.SIGCONT, signal.SIGKILL])
def test_a_reader_waits_for_a_change_to_end(ending, subject):
    writer = subject.start_embed(how="stop", at=subject.image_writes()[2])
    try:
        assert os.WIFSTOPPED(os.waitpid(writer.pid, os.WUNTRACED)[1])
        readers = [subject.start_read(), subject.start_read()]
        wait_until_blocked(subject, readers)
    finally:
        writer.send_signal(ending)
        finish(writer)
    assert [finish(reader).returncode for reader in readers] == [0, 0]
    assert subject.path.read_bytes() == (subject.after if ending == signal.SIGCONT
                                         else subject.before)


def test_two_that_have_read_the_image_take_turns(subject):
    def in_turn(*profiles):
        subject.reset()
        assert all(subject.embed(profile=profile).returncode == 0 for profile in profiles)
        return subject.path.read_bytes()

    profiles = subject.profile, subject.few
    outcomes = in_turn(*profiles), in_turn(*reversed(profiles))
    subject.reset()
    with open(subject.path, "rb") as reader:
        fcntl.lockf(reader, fcntl.LOCK_SH)
        writers = [subject.start_embed(profile) for profile in profiles]
        wait_until_blocked(subject, writers)
    assert [finish(writer).returncode for writer in writers] == [0, 0]
    assert subject.path.read_bytes() in outcomes


def test_an_image_that_is_replaced_during_the_wait_is_not_written(subject):
    with open(subject.path, "rb") as reader:
        fcntl.lockf(reader, fcntl.LOCK_SH)
        writer = subject.start_embed()
        wait_until_blocked(subject, [writer])
        subject.path.unlink()
        subject.reset()
    assert "replaced meanwhile" in finish(writer).said and subject.is_as_it_was()


def test_a_script_may_hold_its_own_lock_on_the_image(subject):
    with open(subject.path, "rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert subject.embed().returncode == 0


def test_a_signal_leaves_no_unfinished_output(library, tree, tmp_path):
    env = {**os.environ, "LD_PRELOAD": str(library), "UPSET_HOW": "term", "UPSET_AT": "1"}
    result = subprocess.run([PROGRAM, "build", "-", "--root", tree, "-o", tmp_path / "list"],
                            input="\n".join(FILES), text=True, env=env, check=False)
    assert result.returncode == -signal.SIGTERM and os.listdir(tmp_path) == ["list"]
