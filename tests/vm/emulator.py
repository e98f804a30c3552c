"""The QEMU that runs guests: the installed one, or on Debian 12 its backport.

Debian 12's own 7.2 crashes a guest now and then, mostly when tracing patches the kernel's code
while another emulated CPU runs it. The backport is unpacked into the cache and not installed.
"""

import os
import shutil

from .debian import archive_address, host_suite
from .host import cached, progress, run

SUITE_WITH_OLD_QEMU = "bookworm"
PACKAGES = ("qemu-system-x86", "qemu-system-common", "qemu-system-data", "seabios")


def unpack(folder):
    backports = f"{SUITE_WITH_OLD_QEMU}-backports"
    progress(f"Fetching QEMU from {backports} (once; it is not installed)")
    work = folder / "apt"
    (work / "lists/partial").mkdir(parents=True)
    (work / "sources.list").write_text(f"deb {archive_address()} {backports} main\n")
    apt = ["apt-get", f"-oDir::State::Lists={work / 'lists'}", f"-oDir::Cache={work}",
           f"-oDir::Etc::SourceList={work / 'sources.list'}", "-oDir::Etc::SourceParts=-"]
    run(*apt, "update")
    run(*apt, "download", *(f"{package}/{backports}" for package in PACKAGES), cwd=work)
    for package in work.glob("*.deb"):
        run("dpkg-deb", "--extract", package, folder)
    shutil.rmtree(work)


def emulator_command():
    if os.environ.get("BOOTWARM_QEMU"):
        return [os.environ["BOOTWARM_QEMU"]]
    if host_suite() != SUITE_WITH_OLD_QEMU:
        return ["qemu-system-x86_64"]
    folder = cached("qemu", PACKAGES, unpack)
    return [str(folder / "usr/bin/qemu-system-x86_64"), "-L", folder / "usr/share/seabios"]
