"""Ages a root as updates do, so that its files lie scattered."""

import random

from .host import FILES
from .rootfs import root_tree

REINSTALL = FILES / "reinstall"
SHARE_IN_A_ROUND = 1 / 5


def package_lists(recipe):
    """dpkg's list of files for each installed package."""
    return sorted((root_tree(recipe) / "var/lib/dpkg/info").glob("*.list"))


def aging_files(recipe):
    """For the initramfs of the guest that does it."""
    packages = [path.stem for path in package_lists(recipe)]
    chance = random.Random(1)
    rounds = [chance.sample(packages, int(len(packages) * SHARE_IN_A_ROUND))
              for _ in range(recipe.reinstall_rounds)]
    return {"/age": FILES / "age", "/reinstall": REINSTALL,
            "/rounds": "".join(" ".join(names) + "\n" for names in rounds),
            "/usr/sbin/chroot": root_tree(recipe) / "usr/sbin/chroot"}
