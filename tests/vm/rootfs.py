"""A recipe's packages, installed into a folder, and the kernels among them."""

import lzma
import os
import re
import struct

from .debian import ADD_BACKPORTS, bootstrap
from .host import GuestError, cached, progress, run
from .recipes import BACKPORTS, KERNEL_PACKAGE, STOCK


def backports_options(suite):
    """Upgrading the kernel's metapackage leaves the suite's own kernel installed."""
    return [ADD_BACKPORTS, '--customize-hook=chroot "$1" apt-get --yes --no-install-recommends '
            f"--target-release {suite}-backports install {KERNEL_PACKAGE}"]


def root_tree(recipe):
    """The installed packages and nothing else. Treat it as read-only."""
    options = [
        "--variant=apt", "--architectures=amd64",
        f"--include={','.join(recipe.packages)}", "--dpkgopt=force-unsafe-io",
        *(f"--dpkgopt=path-exclude={pattern}" for pattern in recipe.left_out),
        *(backports_options(recipe.suite) if recipe.backports else ()),
    ]

    def build(folder):
        progress(f"Installing Debian for the {recipe.name} guest (once; a minute or two)")
        bootstrap(recipe.suite, folder / "root", *options)

    return cached(f"{recipe.name}-root", [recipe.suite, options], build) / "root"


def version_numbers(release):
    return [int(number) for number in re.findall(r"\d+", release)]


def kernel_release(recipe, kernel=STOCK):
    """The full name of the STOCK or the BACKPORTS kernel, such as "6.12.57+deb13-amd64"."""
    releases = sorted(os.listdir(root_tree(recipe) / "usr/lib/modules"), key=version_numbers)
    release = dict(zip((STOCK, BACKPORTS), releases)).get(kernel)
    if not release:
        raise GuestError(f"the {recipe.name} guest has no {kernel} kernel")
    return release


def unpack_kernel(image):
    """The ELF kernel inside a bzImage (see Linux's Documentation/arch/x86/boot.rst)."""
    setup_sectors = image[0x1F1]
    offset, length = struct.unpack_from("<II", image, 0x248)
    start = (setup_sectors + 1) * 512 + offset
    packed = image[start:start + length - 4]  # the last four bytes hold the unpacked size
    if packed.startswith(b"\xfd7zXZ"):
        return lzma.decompress(packed)
    return run("zstd", "--decompress", "--stdout", input=packed).stdout


def kernel_image(recipe, kernel):
    """Debian's kernel, unpacked on the host, since an emulated CPU takes seconds over it."""
    release = kernel_release(recipe, kernel)
    packed = root_tree(recipe) / f"boot/vmlinuz-{release}"

    def build(folder):
        (folder / "vmlinux").write_bytes(unpack_kernel(packed.read_bytes()))

    return cached("kernel", release, build) / "vmlinux"
