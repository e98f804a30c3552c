"""Debian's archive, reached with this machine's own apt settings."""

import platform
import tempfile

from .host import GuestError, run, run_as_root

# The first source is the suite itself.
ADD_BACKPORTS = r"""--setup-hook=sed -n '1s/ \([a-z]*\) main$/ \1-backports main/p' \
    "$1/etc/apt/sources.list" >"$1/etc/apt/sources.list.d/backports.list" """


def host_suite():
    return platform.freedesktop_os_release().get("VERSION_CODENAME")


def archive_address():
    lines = run("apt-get", "indextargets", "--no-release-info", "--format",
                "$(RELEASE) $(REPO_URI)").stdout.decode().splitlines()
    for release, address in map(str.split, lines):
        if release == host_suite():
            return address
    raise GuestError(f"apt has no source for Debian {host_suite()}")


def download_settings():
    """Proxies and the like, as the text of an apt.conf. mmdebstrap would not see them."""
    lines = run("apt-config", "dump", "--no-empty", "Acquire").stdout.decode().splitlines(True)
    return "".join(line for line in lines if not line.startswith("Acquire::IndexTargets"))


def bootstrap(suite, folder, *options):
    """Installs a root with mmdebstrap, which takes the options."""
    with tempfile.NamedTemporaryFile("w") as settings:
        settings.write(download_settings())
        settings.flush()
        # INITRD=No keeps the kernel packages from building initramfs images that nobody boots.
        run_as_root("unshare", "--mount", "env", "INITRD=No", "mmdebstrap", "--mode=root",
                    f"--aptopt={settings.name}", *options,
                    '--customize-hook=rm "$1/etc/apt/apt.conf.d/99mmdebstrap"', suite, folder)
