"""OSTree sysroots as trees and images, laid out as `ostree admin deploy` leaves them."""
import json
import os
import shutil

import pytest

from ext_images import Image, disk_of

OLD, NEW = "a" * 64 + ".0", "b" * 64 + ".0"
STATEROOT = "ostree/deploy/os"
STATE = f"{STATEROOT}/var/lib/bootwarm"
LIST_OF = {OLD: f"boot-{'a' * 12}.0.list", NEW: f"boot-{'b' * 12}.0.list"}
VENDOR_LIST = "usr/lib/bootwarm/boot.list"
PROFILE = "/bin/program\n/etc/settings\n/home/me/data\n/usr/lib/libz.so.1\n"
UNITS = ("bootwarm-record.service", "bootwarm-finished.service", "bootwarm-refresh.service")


def put(path, content=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)


def folder_of(sysroot, name):
    return sysroot / STATEROOT / "deploy" / name


def deploy(sysroot, name, library):
    root = folder_of(sysroot, name)
    for path in ("usr/bin/program", "etc/settings", f"usr/lib/{library}"):
        put(root / path, name * 100)
    for path in ("usr/bin/dracut", "usr/lib/dracut/modules.d/50bootwarm/module-setup.sh",
                 *(f"usr/lib/systemd/system/{unit}" for unit in UNITS), "usr/lib/systemd/systemd",
                 f"../{name}.origin"):
        put(root / path)
    for folder in ("var", "sysroot", "usr/lib/bootwarm"):
        (root / folder).mkdir()
    for link, target in (("bin", "usr/bin"), ("home", "var/home"), ("ostree", "sysroot/ostree"),
                         ("usr/lib/libz.so.1", library)):
        (root / link).symlink_to(target)


def write_entries(sysroot, *names):
    """The first name boots. The versions are 10 and 9, which sort the other way as text."""
    links = sysroot / "ostree/boot.1.1/os/kernel"
    shutil.rmtree(links, ignore_errors=True)
    links.mkdir(parents=True)
    for index, name in enumerate(names):
        (links / str(index)).symlink_to(f"../../../deploy/os/deploy/{name}")
        put(sysroot / f"boot/loader.1/entries/ostree-{10 - index}.conf",
            f"title Debian (ostree:{index})\nversion {10 - index}\n"
            f"options rw ostree=/ostree/boot.1/os/kernel/{index}\nlinux /vmlinuz\n")


@pytest.fixture
def sysroot(tmp_path):
    sysroot = tmp_path / "sysroot"
    deploy(sysroot, OLD, "libz.so.1.2")
    deploy(sysroot, NEW, "libz.so.1.3")
    put(sysroot / STATEROOT / "var/home/me/data", "x" * 5000)
    write_entries(sysroot, NEW, OLD)
    (sysroot / "ostree/boot.1").symlink_to("boot.1.1")
    (sysroot / "boot/loader").symlink_to("loader.1")
    return sysroot


@pytest.fixture(params=["tree", "ext4", "disk"])
def source(request, sysroot, tmp_path):
    """Gives the options that name the sysroot as it is by then."""
    def options():
        if request.param == "tree":
            return "--root", sysroot
        image = Image.make(tmp_path / "image", sysroot, size="8M").path
        if request.param == "ext4":
            return "--image", image
        put(tmp_path / "data/etc/other")
        data = Image.make(tmp_path / "data.ext4", tmp_path / "data", size="2M").path
        return "--image", disk_of(tmp_path / "disk", "gpt", [(data, ""), (image, "")])
    return options


@pytest.fixture
def build(bootwarm, tmp_path):
    def run(*options, output=tmp_path / "list", status=0):
        output.parent.mkdir(parents=True, exist_ok=True)
        return bootwarm("build", "-", "-o", output, *options, input=PROFILE, status=status).stderr
    return run


@pytest.fixture
def listed(bootwarm, tmp_path):
    """The address of each file that has data in a list."""
    def run(*arguments):
        shown = json.loads(bootwarm("show", "--json", *arguments or [tmp_path / "list"]).stdout)
        return {extent["path"]: extent["physical"] for extent in shown["extents"]
                if extent["kind"] == "data"}
    return run


def paths_with(library):
    return {"/usr/bin/program", "/etc/settings", "/var/home/me/data", f"/usr/lib/{library}"}


@pytest.mark.parametrize("order, library", [((NEW, OLD), "libz.so.1.3"),
                                            ((OLD, NEW), "libz.so.1.2")])
def test_the_default_deployment_is_mapped(bootwarm, sysroot, source, build, listed, tmp_path,
                                          order, library):
    write_entries(sysroot, *order)
    options = source()
    assert build(*options) == ""
    assert set(listed()) == paths_with(library)
    bootwarm("verify", tmp_path / "list", *options)


def test_addresses_are_those_of_the_deployment_and_its_stateroot(sysroot, build, listed, tmp_path):
    image = Image.make(tmp_path / "image", sysroot, size="8M")
    build("--image", image.path)
    for path, inner in (("/usr/bin/program", f"deploy/{NEW}/usr/bin/program"),
                        ("/var/home/me/data", "var/home/me/data")):
        assert listed()[path] == int(image.ask(f"bmap /{STATEROOT}/{inner} 0")) * 4096


def test_a_deployment_is_named_by_its_folder(sysroot, build, listed):
    build("--root", folder_of(sysroot, OLD))
    assert set(listed()) == paths_with("libz.so.1.2")


def test_predict_reads_the_deployment(bootwarm, sysroot, source):
    script = folder_of(sysroot, NEW) / "usr/bin/script"
    put(script, "#!/bin/missing\n")
    script.chmod(0o755)
    assert "/usr/bin/script" in bootwarm("predict", *source(), "/bin/script").stdout


def test_one_deployment_needs_no_boot_entries(sysroot, source, build, listed):
    shutil.rmtree(sysroot / "boot")
    shutil.rmtree(folder_of(sysroot, NEW))
    build(*source())
    assert set(listed()) == paths_with("libz.so.1.2")


@pytest.mark.parametrize("removed, cause", [
    ("boot", "it holds 2 OSTree deployments, and nothing in its /boot/loader/entries says which"),
    ("ostree/boot.1.1", "names /ostree/boot.1/os/kernel/0, which is no OSTree deployment"),
    (f"{STATEROOT}/deploy", "an OSTree sysroot with no deployment"),
])
def test_no_deployment_is_guessed(sysroot, source, build, tmp_path, removed, cause):
    shutil.rmtree(sysroot / removed)
    assert cause in build(*source(), status=1)
    assert not (tmp_path / "list").exists()


def test_a_system_that_only_holds_deployments_is_mapped_itself(sysroot, source, build, listed):
    put(sysroot / "usr/bin/other")
    for path in ("bin/program", "etc/settings", "home/me/data"):
        put(sysroot / path, "x")
    build(*source())
    assert set(listed()) == {"/bin/program", "/etc/settings", "/home/me/data"}


def test_embed_is_refused_and_gather_keeps_the_commits_list(sysroot, build, tmp_path):
    build("--root", sysroot, output=folder_of(sysroot, NEW) / VENDOR_LIST)
    image = Image.make(tmp_path / "image", sysroot, size="8M")
    before = image.path.read_bytes()
    assert "must match its commit" in build("--image", image.path, "--embed", status=1)
    assert image.path.read_bytes() == before
    build("--image", image.path, "--gather")
    assert image.ask(f"cat /{STATEROOT}/deploy/{NEW}/usr/bin/program") == NEW * 100


def test_the_search_order_ends_with_another_deployments_list(bootwarm, sysroot, build):
    def found():
        return json.loads(bootwarm("status", "--json", "--root", sysroot).stdout)["list"]["path"]

    build("--root", folder_of(sysroot, OLD), output=sysroot / STATE / LIST_OF[OLD])
    assert found() == f"/sysroot/{STATE}/{LIST_OF[OLD]}"
    build("--root", sysroot, output=folder_of(sysroot, NEW) / VENDOR_LIST)
    assert found() == f"/{VENDOR_LIST}"
    build("--root", sysroot, output=sysroot / STATE / LIST_OF[NEW])
    assert found() == f"/sysroot/{STATE}/{LIST_OF[NEW]}"


def test_the_hook_gives_the_next_deployment_a_list_of_its_own(bootwarm, sysroot, build, listed):
    old_list = sysroot / STATE / LIST_OF[OLD]
    build("--root", folder_of(sysroot, OLD), output=old_list)
    before = old_list.read_bytes()
    bootwarm("enable", "--root", sysroot, "--no-rebuild")
    bootwarm("refresh", "--hook", "--root", sysroot)
    assert set(listed(sysroot / STATE / LIST_OF[NEW])) == paths_with("libz.so.1.3")
    assert old_list.read_bytes() == before
    assert not os.listdir(folder_of(sysroot, NEW) / "var")
    assert not os.listdir(folder_of(sysroot, NEW) / "sysroot")

    assert "other OSTree deployments" in bootwarm("reset", "--root", sysroot).stdout
    assert not os.listdir(sysroot / STATE)


def test_a_borrowed_list_that_fits_becomes_the_own_and_outlives_its_deployment(bootwarm, sysroot,
                                                                               build):
    build("--root", sysroot, output=sysroot / STATE / LIST_OF[OLD])
    shutil.rmtree(folder_of(sysroot, OLD))
    bootwarm("refresh", "--root", sysroot)
    assert os.listdir(sysroot / STATE) == [LIST_OF[NEW]]


@pytest.mark.parametrize("excluded, kept", [("/srv", {OLD, NEW}), ("/home", {NEW}),
                                            ("/usr/lib/libz.so.1.2", {NEW})])
def test_no_deployments_list_keeps_an_excluded_name(bootwarm, sysroot, build, excluded, kept):
    for name in (OLD, NEW):
        build("--root", folder_of(sysroot, name), output=sysroot / STATE / LIST_OF[name])
    put(folder_of(sysroot, NEW) / "etc/bootwarm.conf", f"exclude = {excluded}\n")
    bootwarm("refresh", "--root", sysroot)
    assert set(os.listdir(sysroot / STATE)) == {LIST_OF[name] for name in kept}


@pytest.mark.parametrize("folder", ["/var/home/kept", "/home/kept"])
def test_settings_reach_the_stateroot(bootwarm, sysroot, build, listed, folder):
    kept, config = sysroot / STATEROOT / "var/home/kept", "etc/bootwarm.conf"
    build("--root", folder_of(sysroot, OLD), output=kept / LIST_OF[OLD])
    put(folder_of(sysroot, NEW) / config, f"list = {folder}/{LIST_OF[OLD]}\n")
    assert set(listed("--root", sysroot)) == paths_with("libz.so.1.2")
    put(folder_of(sysroot, NEW) / config, f"state = {folder}\n")
    bootwarm("refresh", "--root", sysroot)
    assert set(listed(kept / LIST_OF[NEW])) == paths_with("libz.so.1.3")


def test_no_state_is_written_into_a_checkout(bootwarm, sysroot, build):
    root = folder_of(sysroot, NEW)
    build("--root", folder_of(sysroot, OLD), output=root / VENDOR_LIST)
    put(root / "etc/bootwarm.conf", "state = /data/bootwarm\n")
    bootwarm("enable", "--root", sysroot, "--no-rebuild")
    assert "is not booted" in bootwarm("refresh", "--hook", "--root", sysroot).stderr
    assert "is not booted" in bootwarm("refresh", "--root", sysroot, status=1).stderr
    bootwarm("reset", "--root", sysroot, status=1)
    assert not (root / "data").exists()


def test_the_hook_does_not_fail_on_a_broken_sysroot(bootwarm, sysroot):
    shutil.rmtree(sysroot / "boot")
    assert "2 OSTree deployments" in bootwarm("refresh", "--hook", "--root", sysroot).stderr


def test_the_initramfs_of_a_deployment_is_not_rebuilt(bootwarm, sysroot):
    assert "part of its commit" in bootwarm("enable", "--root", sysroot, status=1).stderr
    assert os.listdir(folder_of(sysroot, NEW) / "etc") == ["settings"]


@pytest.mark.parametrize("config, program, is_refused", [
    ("[composefs]\nenabled = yes\n", "", True),
    ("[sysroot]\r\nreadonly=true\r\n[composefs]\r\nenabled=signed\r\n", "", True),
    ("[composefs]\nenabled = maybe\n", "libcomposefs.so.1", True),
    ("[composefs]\nenabled = maybe\n", "libc.so.6", False),
    ("[composefs]\nenabled = no\n[other]\nenabled = yes\n", "libcomposefs.so.1", False),
])
def test_enable_refuses_composefs(bootwarm, sysroot, tmp_path, config, program, is_refused):
    tree = folder_of(sysroot, NEW).rename(tmp_path / "tree")
    put(tree / "usr/lib/ostree/prepare-root.conf", config)
    put(tree / "usr/lib/ostree/ostree-prepare-root", program)
    result = bootwarm("enable", "--root", tree, "--no-rebuild", status=int(is_refused))
    assert ("composefs (see /usr/lib/ostree/prepare-root.conf)" in result.stderr) == is_refused
    assert (tree / "etc/systemd").exists() != is_refused
