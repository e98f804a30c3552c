"""`run` and named lists, as far as they need no trace and no cold cache."""
import json
import os
import signal

import pytest


@pytest.fixture
def home(tmp_path):
    (tmp_path / ".local/state/bootwarm").mkdir(parents=True)
    return tmp_path


@pytest.fixture
def at_home(bootwarm, home):
    return lambda *args, **kwargs: bootwarm(*args, env={**os.environ, "HOME": str(home)}, **kwargs)


def list_path(home, name):
    return home / f".local/state/bootwarm/{name}.list"


@pytest.mark.parametrize("content", [None, b"", b"not a list" * 100, "fifo", "folder"])
def test_a_failed_prefetch_leaves_the_command_alone(at_home, home, content):
    if content == "fifo":
        os.mkfifo(list_path(home, "sh"))
    elif content == "folder":
        list_path(home, "sh").mkdir()
    elif content is not None:
        list_path(home, "sh").write_bytes(content)
    result = at_home("run", "--", "sh", "-c", "cat; echo e >&2; exit 7", input="in", status=7)
    assert (result.stdout, result.stderr) == ("in", "e\n")


def test_the_command_takes_the_place_of_run_and_has_no_strange_child(at_home):
    script = 'print getppid(), " ", wait(), " ", join ",", map { -e "/dev/fd/$_" ? 1 : 0 } 3..5'
    assert at_home("run", "--", "perl", "-e", script).stdout == f"{os.getpid()} -1 0,0,0"
    at_home("run", "--", "sh", "-c", "kill -TERM $$", status=-signal.SIGTERM)


@pytest.mark.parametrize("dashes", [[], ["--"]])
def test_the_commands_options_are_its_own(at_home, dashes):
    words = ["--help", "--", "--name", "a b", "$(x)", ""]
    result = at_home("run", "--name", "n", *dashes, "printf", "%s\n", *words)
    assert result.stdout.splitlines() == words


def test_a_command_that_cannot_start_ends_as_in_a_shell(at_home, home):
    assert "cannot run no\\x1bwhere" in at_home("run", "--", "no\x1bwhere", status=127).stderr
    (home / "plain").touch()
    assert "Permission denied" in at_home("run", "--", home / "plain", status=126).stderr


def test_a_named_list_is_found_by_every_verb_and_forgotten_by_reset(at_home, home):
    name = "g++ <1>"
    assert "record one with" in at_home("show", "--name", name, status=1).stderr
    at_home("build", "-", "-o", list_path(home, name), input="/usr/bin/env\n")
    for verb in ("show", "verify", "refresh", "replay", "simulate", "report"):
        assert json.loads(at_home(verb, "--json", "--name", name).stdout)
    assert "/usr/bin/env\n" in at_home("export", "--name", name).stdout
    assert at_home("reset", "--name", name).stdout.startswith("Removed")
    assert not list_path(home, name).exists()


@pytest.mark.parametrize("verb", ["run", "record"])
def test_help_puts_options_before_the_command(bootwarm, verb):
    usage = bootwarm(verb, "--help").stdout.splitlines()[0]
    assert usage.index("[OPTION...]") < usage.index("-- COMMAND")


def test_a_named_lists_guess_follows_each_update(at_home, home):
    program, listed = home / "program", []
    program.write_bytes(b"x" * 2**23)
    at_home("build", "-", "-o", list_path(home, "n"), input=f"{program}\t{2**22}+4096\n")
    for _ in range(2):
        program.write_bytes(program.read_bytes() + b"x" * 2**17)
        at_home("refresh", "--name", "n")
        listed.append(json.loads(at_home("show", "--json", "--name", "n").stdout)
                      ["totals"]["data_bytes"])
    # Each time the growth, and a margin on both sides.
    assert listed == [4096 + n * (2**17 + 2 * 2**15) for n in (1, 2)]
