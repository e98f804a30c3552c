/* Draws how many reads fall in each size class. */

function classText({ min_bytes, max_bytes }) {
	/* Some bounds are one byte off a whole KiB, so round them. */
	const round = bytes => roundSizeText(1024 * Math.round(bytes / 1024));

	if (min_bytes === 0)
		return `Under ${round(max_bytes)}`;
	return max_bytes === null ? `Over ${round(min_bytes)}` : `${round(min_bytes)} to ${round(max_bytes)}`;
}

function drawSizes() {
	const { layer, classes } = figures.read_sizes, sum = counts => counts.data + counts.metadata;
	const most = Math.max(...classes.flatMap(each => [sum(each.cold), sum(each.prefetched)]));

	byId("layer").textContent = `Counted at the ${layer}: a read ends where its file does, or where the ` +
		"file goes on elsewhere on the disk. The block layer has not yet merged or split it.";
	for (const scenario in SCENARIOS)
		for (const each of classes) {
			const parts = KINDS.map(([kind, words]) =>
				[kind, each[scenario][kind], `${words}: ${countText(each[scenario][kind], "read")}`]);

			byId(`${scenario}-sizes`).append(span("", classText(each)), span("", numberText(sum(each[scenario]))),
							 bar(parts, most));
		}
	drawLegend("sizes-legend", KINDS);
}
