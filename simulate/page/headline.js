/* Draws the headline: what was read, used and wasted, the gain, and notes on what is guessed. */

function headlineTiles({ cold, prefetched, files, files_with_use, gain_us }) {
	const withKnownUse = cold.used_bytes + cold.wasted_bytes;
	const useTile = (title, colour, bytes, words) => files_with_use
		? [[swatch(colour), title], sizeText(bytes), `${percentText(bytes, withKnownUse)} ${words}`]
		: [[title], "Unknown", "no record of use"];
	const whole = files_with_use < files ? "of the data whose use is known" : "of the file data";

	return [
		[["Read by a cold start"], sizeText(cold.data_bytes + cold.metadata_bytes),
		 `${countText(files, "file")} and ${sizeText(cold.metadata_bytes)} of metadata`],
		useTile("Used", "used", cold.used_bytes, whole),
		useTile("Wasted", "unused", cold.wasted_bytes, "is read but never used"),
		[[gain_us < 0 ? "Estimated loss" : "Estimated gain"], timeText(Math.abs(gain_us)),
		 `simulated disk time, ${timeText(cold.disk_us)} → ${timeText(prefetched.disk_us)}`],
	];
}

function* headlineNotes({ cold, prefetched, files, files_with_use, files_with_reads }) {
	const { probes } = figures.simulation.model;
	const sum = ({ disk_us, boot_us }) => `${timeText(disk_us - boot_us)} + ${timeText(boot_us)}`;

	if (probes !== null)
		yield `Disk time is that of the files below, plus that of mounting, ${countText(probes, "assumed probe")} ` +
			`of the disk and reading the list: ${sum(cold)} cold, ${sum(prefetched)} prefetched.`;
	if (figures.simulation.kernel_release !== null)
		yield "This list holds the modules of several kernels, and only those of " +
			`${figures.simulation.kernel_release} are counted.`;
	if (!figures.simulation.has_times)
		yield "This list holds no times, so the order in which a cold start reads is a guess.";
	if (!files_with_use)
		yield "This list holds no record of use, so what is used and wasted is unknown.";
	else if (files_with_use < files)
		yield `There is no record of use for ${numberText(files - files_with_use)} of the ` +
			`${countText(files, "file")}. That data counts as neither used nor wasted.`;
	if (!files_with_reads)
		yield "This list holds no recorded reads, so a cold start's reads and read-ahead are modelled.";
	else if (files_with_reads < files)
		yield `A cold start's reads are modelled for ${numberText(files - files_with_reads)} of the ` +
			`${countText(files, "file")}, and recorded for the rest.`;
	if (!figures.simulation.has_addresses)
		yield "This list lacks disk addresses, so the files' places on the disk are made up.";
	if (!figures.simulation.has_metadata)
		yield "This list lacks metadata, so one block for each folder is made up.";
}

function drawAmounts(totals) {
	const parts = [["used", "used_bytes", "Used"], ["unused", "wasted_bytes", "Read but unused"],
		       ["unknown", "unknown_bytes", "No record of use"],
		       ["metadata", "metadata_bytes", "Metadata"]]
		.filter(([, key]) => totals.cold[key] || totals.prefetched[key]);
	const sum = scenario => totals[scenario].data_bytes + totals[scenario].metadata_bytes;

	for (const [scenario, title] of Object.entries(SCENARIOS)) {
		const pieces = parts.map(([colour, key, words]) =>
			[colour, totals[scenario][key], `${words}: ${sizeText(totals[scenario][key])}`]);

		byId("amounts").append(span("", title), bar(pieces, Math.max(sum("cold"), sum("prefetched"))),
				       span("", sizeText(sum(scenario))));
	}
	drawLegend("amounts-legend", [
		...parts.map(([colour, , words]) => [colour, words]),
		...totals.prefetched.unlisted_bytes ? [[null, `The replay reads ${sizeText(totals.prefetched.unlisted_bytes)} ` +
			"in gaps between listed pages, to save requests."]] : [],
	]);
}

function drawHeadline() {
	const { totals, list, simulation: { model } } = figures;
	const disk = `${model.rpm ? withUnit(model.rpm, "rpm") : "flash"} disk of ` +
		withUnit(model.bytes_per_second / 1e6, "MB/s");

	byId("subject").append(span("path", nameOf(list)), ` on a simulated ${disk}`);
	byId("tiles").append(...headlineTiles(totals).map(([title, figure, words]) =>
		element("div", {}, element("dt", {}, ...title), element("dd", { className: "figure" }, figure),
			element("dd", { className: "quiet" }, words))));
	drawAmounts(totals);
	byId("notes").append(...[...headlineNotes(totals)].map(note => element("li", {}, note)));
}
