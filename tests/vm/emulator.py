"""The QEMU that runs guests: Debian's backport, unpacked into the cache and not installed.

Debian 12's own 7.2 crashes a guest now and then, mostly when tracing patches the kernel's code
while another emulated CPU runs it.
"""

import os
import shutil

from .host import GuestError, cached, progress, run

SUITE = "bookworm"
PACKAGES = ("qemu-system-x86", "qemu-system-common", "qemu-system-data", "seabios")


def archive_address():
    lines = run("apt-get", "indextargets", "--no-release-info", "--format",
                "$(RELEASE) $(REPO_URI)").stdout.decode().splitlines()
    for release, address in map(str.split, lines):
        if release == SUITE:
            return address
    raise GuestError(f"apt has no source for Debian {SUITE}; set BOOTWARM_QEMU to a QEMU of yours")


def unpack(folder):
    progress(f"Fetching QEMU from {SUITE}-backports (once; it is not installed)")
    work = folder / "apt"
    (work / "lists/partial").mkdir(parents=True)
    (work / "sources.list").write_text(f"deb {archive_address()} {SUITE}-backports main\n")
    apt = ["apt-get", f"-oDir::State::Lists={work / 'lists'}", f"-oDir::Cache={work}",
           f"-oDir::Etc::SourceList={work / 'sources.list'}", "-oDir::Etc::SourceParts=-"]
    run(*apt, "update")
    run(*apt, "download", *(f"{package}/{SUITE}-backports" for package in PACKAGES), cwd=work)
    for package in work.glob("*.deb"):
        run("dpkg-deb", "--extract", package, folder)
    shutil.rmtree(work)


def emulator_command():
    if os.environ.get("BOOTWARM_QEMU"):
        return [os.environ["BOOTWARM_QEMU"]]
    folder = cached("qemu", PACKAGES, unpack)
    return [str(folder / "usr/bin/qemu-system-x86_64"), "-L", folder / "usr/share/seabios"]
