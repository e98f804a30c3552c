"""What --output may name, and what becomes of the file that is there."""
import os
import pty
import resource
import shutil
import socket
import struct
import subprocess

import pytest

from ext_images import Image

PROFILE = "/bin/tool\n/data\n/bin/link\n"
VERBS = ["build", "export", "predict", "report"]
ACL = "system.posix_acl_access"


def acl_for(reader):
    """rw for the owner, r for one more user, and nothing for the group or others."""
    entries = [(1, 6, -1), (2, 4, reader), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


def mode_of(path):
    return path.stat().st_mode & 0o7777


@pytest.fixture
def tree(tmp_path):
    tree = tmp_path / "tree"
    for folder in ("bin", "etc"):
        (tree / folder).mkdir(parents=True)
    (tree / "bin/tool").write_text("#!/bin/shell\n")
    (tree / "bin/tool").chmod(0o755)
    shutil.copy("/bin/sh", tree / "bin/shell")
    (tree / "bin/link").symlink_to("../data")
    (tree / "data").write_bytes(b"d" * 9000)
    (tree / "etc/ld.so.preload").write_text("/etc/damaged.so\n")
    (tree / "etc/damaged.so").write_text("not ELF")
    (tree / "etc/bootwarm.conf").write_text("# settings\n")
    return tree


@pytest.fixture
def write(bootwarm, tree, tmp_path):
    """write(verb, output) runs a verb on the tree, with tmp_path's profile or list."""
    (tmp_path / "profile").write_text(PROFILE)
    operands = {"build": tmp_path / "profile", "predict": "/bin/tool"}

    def run(verb, output, *args, **kwargs):
        return bootwarm(verb, operands.get(verb, tmp_path / "list"), "--root", tree, "-o", output,
                        *args, **{"umask": 0o022, **kwargs})
    run("build", tmp_path / "list")
    return run


@pytest.fixture
def expected(write, tmp_path):
    def run(verb):
        write(verb, tmp_path / "expected")
        return (tmp_path / "expected").read_bytes()
    return run


@pytest.fixture
def stdout_link(tmp_path):
    """As /dev/stdout, which a faulty build would replace."""
    (tmp_path / "stdout").symlink_to("/proc/self/fd/1")
    return tmp_path / "stdout"


@pytest.mark.parametrize("verb, name", [
    ("build", "data"), ("report", "data"), ("report", "etc/bootwarm.conf"),
    ("export", "etc/bootwarm.conf"), ("predict", "bin/shell"), ("predict", "etc/damaged.so")])
def test_a_file_that_is_read_is_refused_under_any_name(write, tree, tmp_path, verb, name):
    before = (tree / name).read_bytes()
    os.link(tree / name, tmp_path / "hard")
    (tmp_path / "soft").symlink_to(tree / name)
    for output in (tree / name, tmp_path / "hard", tmp_path / "soft"):
        assert "another name" in write(verb, output, status=1).stderr
        assert output.read_bytes() == before


@pytest.mark.parametrize("verb", ["build", "report"])
def test_a_trees_absolute_link_does_not_lead_to_a_file_of_the_host(write, tree, tmp_path, verb):
    (tmp_path / "hosts").write_text("kept")
    (tree / "bin/link").unlink()
    (tree / "bin/link").symlink_to(tmp_path / "hosts")
    (tmp_path / "profile").write_text("/data\n/bin/link\tlookup\n")
    write("build", tmp_path / "list")
    assert "is absolute or climbs out" in write(verb, tree / "bin/link", status=1).stderr
    assert (tmp_path / "hosts").read_text() == "kept" and (tree / "bin/link").is_symlink()


@pytest.mark.parametrize("verb, name", [("build", "tree/data"), ("export", "list")])
def test_standard_output_is_not_appended_to_an_input(write, stdout_link, tmp_path, verb, name):
    before = (tmp_path / name).read_bytes()
    for output in ("-", stdout_link):
        with open(tmp_path / name, "ab") as file:
            assert "another name" in write(verb, output, stdout=file, status=1).stderr
    assert (tmp_path / name).read_bytes() == before


def test_a_list_in_its_own_tree_is_built_again_without_itself(bootwarm, write, tree, tmp_path):
    inside = tree / "etc/boot.list"
    write("build", inside)
    first = inside.read_bytes()
    (tmp_path / "profile").write_text(PROFILE + "/etc/boot.list\n")
    assert write("build", inside).stderr == ""
    assert inside.read_bytes() == first
    bootwarm("verify", inside, "--root", tree)


@pytest.mark.parametrize("verb", VERBS)
def test_links_are_written_through(write, expected, tmp_path, verb):
    (tmp_path / "far").mkdir()
    (tmp_path / "first").symlink_to("far/second")
    (tmp_path / "far/second").symlink_to("file")
    content = expected(verb)
    for _ in ("dangling", "to a file"):
        write(verb, tmp_path / "first")
        assert (tmp_path / "first").is_symlink() and (tmp_path / "far/second").is_symlink()
        assert (tmp_path / "far/file").read_bytes() == content
        (tmp_path / "far/file").write_text("old")


def test_links_that_lead_to_no_file_are_left(write, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    for name, target, cause in (("loop", "loop", "Too many levels"), ("lost", "no/f", "No such"),
                                ("special", "fifo", "not a regular file"),
                                ("closed", "/proc/self/fd/99", "Bad file descriptor"),
                                ("ours", "/proc/self/fd/3", "Bad file descriptor")):
        (tmp_path / name).symlink_to(target)
        assert cause in write("export", tmp_path / name, status=1).stderr
        assert (tmp_path / name).is_symlink()


@pytest.mark.parametrize("verb", VERBS)
def test_a_descriptor_is_written_where_it_stands(write, expected, stdout_link, tmp_path, verb):
    content = expected(verb)
    for how in ("wb", "ab"):
        with open(tmp_path / how, how, buffering=0) as file:
            file.write(b"head")
            result = write(verb, stdout_link, stdout=file)
            file.write(b"tail")
        assert (tmp_path / how).read_bytes() == b"head" + content + b"tail"
        assert ("Wrote" in result.stderr) == (verb == "build") and stdout_link.is_symlink()


def test_a_list_goes_alone_into_a_pipe_or_socket(write, expected, stdout_link, tmp_path):
    content = expected("build")
    for ends in (os.pipe(), [end.detach() for end in socket.socketpair()]):
        with open(ends[0], "rb") as reader:
            write("build", stdout_link, stdout=ends[1], stderr=subprocess.STDOUT)
            assert "Wrote" in write("build", f"/proc/self/fd/{ends[1]}", pass_fds=ends[1:]).stdout
            os.close(ends[1])
            assert reader.read() == content * 2
    for verb in ("build", "report"):
        assert "a file of its own" in write(verb, stdout_link, "--json", status=2).stderr


def test_a_terminal_gets_only_safe_text(write, stdout_link):
    terminal, line = pty.openpty()
    for verb, *args in (("build",), ("export", "--sort")):
        assert "terminal" in write(verb, stdout_link, *args, stdout=line, status=1).stderr
    write("export", stdout_link, stdout=line)
    assert os.read(terminal, 4096).startswith(b"# bootwarm profile")
    os.close(line)
    os.close(terminal)


@pytest.mark.parametrize("verb", VERBS)
def test_a_files_mode_is_kept(write, tmp_path, verb):
    (tmp_path / "out").touch()
    for mode in (0o600, 0o660):
        (tmp_path / "out").chmod(mode)
        write(verb, tmp_path / "out")
        assert mode_of(tmp_path / "out") == mode


def test_a_private_output_becomes_private(write, stdout_link, tmp_path):
    out = tmp_path / "out"
    out.touch()
    for list_mode in (0o600, 0o640):
        (tmp_path / "list").chmod(list_mode)
        os.setxattr(out, ACL, acl_for(os.getuid()))
        write("export", out)
        assert mode_of(out) == 0o600
    out.chmod(0o644)
    with open(out, "wb") as file:
        write("export", stdout_link, stdout=file)
    assert mode_of(out) == 0o600


def test_an_acl_is_kept_and_none_is_gained(write, tmp_path):
    for name in ("with", "without"):
        (tmp_path / name).touch(0o640)
    os.setxattr(tmp_path / "with", ACL, acl_for(12))
    os.setxattr(tmp_path, "system.posix_acl_default", acl_for(34))
    for name in ("with", "without"):
        write("export", tmp_path / name)
    assert os.getxattr(tmp_path / "with", ACL) == acl_for(12)
    assert ACL not in os.listxattr(tmp_path / "without")


def test_a_name_of_the_greatest_length_is_written(write, expected, tmp_path):
    write("export", tmp_path / ("n" * 255))
    assert (tmp_path / ("n" * 255)).read_bytes() == expected("export")


def limit_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (16, 16))


@pytest.mark.parametrize("verb", VERBS)
def test_a_write_that_is_too_large_is_not_blamed_on_the_profile(write, tmp_path, verb):
    (tmp_path / "out").write_text("old")
    message = write(verb, tmp_path / "out", preexec_fn=limit_files, status=1).stderr
    assert "ulimit -f" in message and "256" not in message.replace(str(tmp_path), "")
    assert [path.read_text() for path in tmp_path.glob("out*")] == ["old"]


def test_nor_is_that_of_a_refresh(bootwarm, write, tree, tmp_path):
    (tree / "data").write_text("changed")
    result = bootwarm("refresh", tmp_path / "list", "--root", tree, preexec_fn=limit_files,
                      status=1)
    assert "ulimit -f" in result.stderr and len(list(tmp_path.glob("list*"))) == 1


def test_a_refused_output_is_not_embedded(bootwarm, write, tree, tmp_path):
    image = Image.make(tmp_path / "image", tree, size="8M").path
    before = image.read_bytes()
    (tmp_path / "loop").symlink_to("loop")
    for output in ("profile", "image", "loop"):
        bootwarm("build", tmp_path / "profile", "--image", image, "--embed", "-o",
                 tmp_path / output, status=1)
    assert image.read_bytes() == before


@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.parametrize("way", ["file", "folder", "climbing"])
def test_a_link_in_the_root_does_not_lead_to_the_hosts_file(write, tree, tmp_path, verb, way):
    hosts = tmp_path / "hosts"
    hosts.write_text("the host's")
    (tree / "out").symlink_to({"file": hosts, "folder": tmp_path, "climbing": "../hosts"}[way])
    output = tree / ("out/hosts" if way == "folder" else "out")
    assert "is absolute or climbs out" in write(verb, output, status=1).stderr
    assert hosts.read_text() == "the host's"


def test_a_link_that_stays_in_the_root_is_followed(write, tree):
    (tree / "etc/out").symlink_to("../bin/list")
    write("build", tree / "etc/out")
    assert (tree / "bin/list").is_file()


def test_export_does_not_replace_a_listed_file(bootwarm, write, tree, tmp_path):
    write("build", tmp_path / "list")
    said = bootwarm("export", tmp_path / "list", "--root", tree, "-o", tree / "data", status=1)
    assert "the list names it" in said.stderr and (tree / "data").read_bytes() == b"d" * 9000
