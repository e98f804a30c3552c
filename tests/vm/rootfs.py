"""A recipe's packages, installed into a folder, and the kernels among them."""

import lzma
import struct

from .host import GuestError, cached, progress, run, run_as_root


def root_tree(recipe):
    """The installed packages and nothing else. Treat it as read-only."""
    options = [
        "--mode=root", "--variant=apt", "--architectures=amd64",
        f"--include={','.join(recipe.packages)}", "--dpkgopt=force-unsafe-io",
        *(f"--dpkgopt=path-exclude={pattern}" for pattern in recipe.left_out),
        recipe.suite,
    ]

    def build(folder):
        progress(f"Installing Debian for the {recipe.name} guest (once; a minute or two)")
        # INITRD=No keeps the kernel packages from building initramfs images that nobody boots.
        run_as_root("unshare", "--mount", "env", "INITRD=No", "mmdebstrap", *options,
                    folder / "root")

    return cached(f"{recipe.name}-root", options, build) / "root"


def kernel_release(recipe, kernel):
    """From "6.1" to the full name, such as "6.1.0-40-amd64"."""
    modules = root_tree(recipe) / "usr/lib/modules"
    for folder in modules.glob(f"{kernel}.*"):
        return folder.name
    raise GuestError(f"the {recipe.name} guest has no Linux {kernel}")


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
    packed = root_tree(recipe) / f"boot/vmlinuz-{kernel_release(recipe, kernel)}"

    def build(folder):
        (folder / "vmlinux").write_bytes(unpack_kernel(packed.read_bytes()))

    return cached(f"kernel-{kernel}", packed, build) / "vmlinux"
