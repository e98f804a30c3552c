"""The made-up trees on which build and refresh are timed, and their profiles."""

import random

from vm.host import run

FILE_COUNTS = {"usual": 5000, "tenfold": 50000}
FILES_IN_FOLDER = 50
FILE_SIZES = (300, 2000, 5000, 20000, 70000)


def write_tree(n_files, work):
    """Leaves `tree` and `profile`, and returns each path's time of first use, which is random."""
    dice, uses, lines = random.Random(1), {}, []
    for number in range(n_files):
        folder = number // FILES_IN_FOLDER
        path = f"/usr/lib/{folder % 20}/{folder}/file-{number}"
        size, file = dice.choice(FILE_SIZES), work / f"tree{path}"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(b"x" * size)
        uses[path] = dice.randrange(60000)
        lines.append(f"{path}\t0+4096,{size // 2}+4096\tat={uses[path]}\n")
    (work / "profile").write_text("".join(lines))
    return uses


def write_ext4(n_files, work, image):
    run("mke2fs", "-t", "ext4", "-b", 4096, "-N", 2 * n_files, "-d", work / "tree", image,
        f"{n_files * 64}k")
