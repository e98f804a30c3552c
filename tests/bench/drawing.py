"""A boot's reads as an SVG picture: disk offset against time."""

import bisect
from html import escape

from .blocks import is_prefetch

WIDTH, HEIGHT = 720, 400
LEFT, RIGHT, TOP, BOTTOM = 70, 700, 50, 356
BAND_GAP_BYTES = 256 << 20
MIN_BAND_BYTES = 16 << 20
LABEL_HEIGHT = 13
MAX_DOTS = 5000  # about ten bytes each
# These colours show on white and on black, so the picture needs no background.
INK, PREFETCH, OTHERS = "#7d8590", "#2f81f7", "#e16f24"


class OffsetAxis:
    """An axis that shows only the bands of the disk that were read, and skips the gaps."""

    def __init__(self, offsets):
        self.bands = []
        for offset in sorted(offsets):
            if self.bands and offset - self.bands[-1][1] < BAND_GAP_BYTES:
                self.bands[-1][1] = max(offset, self.bands[-1][1])
            else:
                self.bands.append([offset, offset + MIN_BAND_BYTES])
        self._starts = [start for start, _ in self.bands]
        self._below = [0]
        for start, end in self.bands:
            self._below.append(self._below[-1] + end - start)

    def y(self, offset):
        band = bisect.bisect_right(self._starts, offset) - 1
        shown = self._below[band] + offset - self._starts[band]
        return round(BOTTOM - (BOTTOM - TOP) * shown / self._below[-1])


def text(x, y, words, anchor="middle", extra=""):
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}"{extra}>{escape(words)}</text>'


def dots(points, colour):
    grid = 1
    while len(points) > MAX_DOTS // 2:
        grid += 1
        points = {(x - x % grid, y - y % grid) for x, y in points}
    path = "".join(f"M{x} {y}h0" for x, y in sorted(points))
    return f'<path d="{path}" stroke="{colour}" stroke-width="2.5" stroke-linecap="round"/>'


def offset_labels(axis):
    last_y = HEIGHT + LABEL_HEIGHT
    for number, (start, end) in enumerate(axis.bands):
        y = axis.y(start)
        if number % 2 == 0:
            yield (f'<path d="M{LEFT} {y}H{RIGHT}V{axis.y(end)}H{LEFT}z" opacity=".12"/>')
        for offset in range(start, end, BAND_GAP_BYTES):
            if last_y - axis.y(offset) >= LABEL_HEIGHT:
                last_y = axis.y(offset)
                yield f'<path d="M{LEFT} {last_y}h-4" stroke="{INK}"/>'
                yield text(LEFT - 7, last_y + 4, f"{offset / 2**30:.2f}", "end")
    yield text(-(TOP + BOTTOM) // 2, 16, "Disk offset (GiB), unread gaps left out",
               extra=' transform="rotate(-90)"')


def draw(title, reads, marks, seconds):
    """marks has the times of "switch" and "ready". The time axis runs up to seconds."""
    def x(time):
        return round(LEFT + (RIGHT - LEFT) * time / seconds)

    axis = OffsetAxis(read.offset for read in reads)
    parts = [f"<title>{escape(title)}</title>", *offset_labels(axis),
             text(LEFT, 18, title, "start", ' font-weight="bold"'),
             f'<path d="M{LEFT} {TOP}V{BOTTOM}H{RIGHT}" fill="none" stroke="{INK}"/>',
             text((LEFT + RIGHT) // 2, HEIGHT - 8, "Time since the kernel started (s)")]
    step = next(step for step in (5, 10, 20, 50, 100, 500) if seconds / step <= 12)
    for time in range(0, int(seconds) + 1, step):
        parts += [f'<path d="M{x(time)} {BOTTOM}v4" stroke="{INK}"/>',
                  text(x(time), BOTTOM + 17, str(time))]
    for prefetch, colour, label, label_x in ((True, PREFETCH, "prefetcher's reads", RIGHT - 120),
                                             (False, OTHERS, "others' reads", RIGHT)):
        points = {(x(read.time), axis.y(read.offset))
                  for read in reads if is_prefetch(read) == prefetch}
        parts += [dots(points, colour),
                  text(label_x, 18, f"\N{BLACK CIRCLE} {label}", "end", f' fill="{colour}"')]
    for name, label in (("switch", "root switch"), ("ready", "ready")):
        parts += [f'<path d="M{x(marks[name])} {TOP - 4}V{BOTTOM}" stroke="{INK}" '
                  'stroke-dasharray="4 3"/>', text(x(marks[name]), TOP - 8, label)]
    return (f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" '
            f'width="{WIDTH}" height="{HEIGHT}" font-family="sans-serif" font-size="12" '
            f'fill="{INK}">\n' + "\n".join(parts) + "\n</svg>\n")
