"""`run` learns a list from a program that starts and then waits. The cache is warm."""
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from recording_user import AS_USER, wait_until

OWN_FILES = ["app/share/data", "app/share/theme", "app/share/new\nline", ".config/app.conf"]
DOCUMENTS = ["Documents/letter", "Documents/table", ".local/share/Trash/old", "app/share/given"]


def is_watched(user):
    return f" n {user.home}" in Path("/proc/net/unix").read_text(errors="replace")


def start(user, *words, **variables):
    """Gives its output. The program is closed only once bootwarm has left it."""
    options = {**user.options, "env": {**user.options["env"], **variables}}
    with subprocess.Popen([*AS_USER, user.program, "run", "--name", "n", "--", *words],
                          stdin=subprocess.PIPE, **options) as command:
        wait_until(lambda: is_watched(user))
        wait_until(lambda: not is_watched(user))
        assert command.poll() is None
        output = command.communicate()
        assert command.returncode == 0
        return output


@pytest.fixture(scope="module", autouse=True)
def files(user):
    for name in (*OWN_FILES, *DOCUMENTS, "app/share/later", "app/bin/starter"):
        (user.home / name).parent.mkdir(parents=True, exist_ok=True)
        (user.home / name).write_bytes(b"x" * 2**16)
    user.compile("app/bin/starter", "starter.c")
    wrapper = user.home / "wrapper"
    wrapper.write_text('#!/bin/sh\napp/bin/starter "$@"; exit\n')
    wrapper.chmod(0o755)
    for folder in (".local", ".local/share"):
        os.chown(user.home / folder, user.home.stat().st_uid, -1)
    # A file from the same tick of the clock would count as made by the command.
    time.sleep(0.02)


def test_a_first_start_makes_the_list_of_the_program_alone_and_a_second_adds_to_it(user):
    user.run("reset", "--name", "n")
    words = ["./wrapper", "app/share/given"]
    variables = {"MAP": "app/share/data:app/share/new\nline:Documents/table",
                 "OPEN": "app/share/theme:.config/app.conf:Documents/letter:.local/share/Trash/old"}
    printed, said = start(user, *words, **variables)
    assert "there is no list 'n' yet" in said
    assert printed == subprocess.run([*AS_USER, *words], stdin=subprocess.DEVNULL,
                                     **user.options).stdout
    for name in ("wrapper", "app/bin/starter", *OWN_FILES):
        assert 0 in user.pages(name.replace("\n", "\\n"))
    assert any(os.path.islink(path) for path in user.entries())

    variables["MAP"] += ":app/share/later"
    assert start(user, *words, **variables)[1] == ""
    assert 0 in user.pages("app/share/later")
    for stored in (user.home / ".local/state/bootwarm").glob("n.*"):
        assert stored.stat().st_mode & 0o77 == 0
        assert not [word for word in (b"Documents", b"Trash", b"given")
                    if word in stored.read_bytes()]


def test_learning_keeps_what_a_recording_counted(user):
    user.record("app/bin/starter", functions="app/bin/starter")
    calls, functions = user.calls(), user.functions()
    start(user, "app/bin/starter", MAP="app/share/later")
    assert 0 in user.pages("app/share/later")
    assert (user.calls(), user.functions()) == (calls, functions)


def test_a_list_whose_files_are_away_is_left_as_it_is(user):
    names = [user.home / f"away/{number}" for number in range(4)]
    names[0].parent.mkdir()
    for name in names:
        name.write_text("x")
    user.run("build", "-", "--name", "n", stdin="".join(f"{name}\n" for name in names))
    before = user.profile()
    names[0].parent.rename(user.home / "unplugged")
    start(user, "app/bin/starter")
    assert user.profile() == before


@pytest.mark.parametrize("moved", ["tree", "data"])
def test_a_list_is_made_anew_when_an_update_moves_most_files(user, moved):
    old = shutil.copytree(user.home / "app", user.home / f"old-{moved}")
    names = [shutil.copy(old / "share/data", old / "share" / name) for name in "abcd"]
    user.run("build", "-", "--name", "n", stdin="".join(
        f"{line}\n" for line in [*names, old / "bin/starter", "/etc/passwd\tkeep"]))
    (old / "share").rename(old / "lib")
    new = old.rename(user.home / "new") if moved == "tree" else old
    with open(new / "bin/starter", "ab") as program:
        program.write(b"an update")
    time.sleep(0.02)
    start(user, f"{new}/bin/starter", MAP=f"{new}/lib/a")
    assert 0 in user.pages(f"{new.name}/lib/a") and f"{old.name}/share/a" not in user.entries()
    assert "keep" in user.entries()["/etc/passwd"]
