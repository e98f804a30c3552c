/* Draws the table of files, one page of rows at a time. */

const ROWS_IN_PAGE = 15;

/* Each column is [heading, value to sort by (null if unknown), formatter, ascending at first]. */
const COLUMNS = [
	["Path", nameOf, null, true],
	["Size", file => file.size, sizeText],
	["First use", file => file.first_use_ms, ms => withUnit((ms / 1000).toFixed(2), "s"), true],
	["Cold\nread", file => file.cold.data_bytes, sizeText],
	["Used", file => file.cold.used_bytes, sizeText],
	["Wasted", file => file.cold.wasted_bytes, sizeText],
	["Prefetched\nread", file => file.prefetched.data_bytes, sizeText],
	["Cold\ntime", file => file.cold.disk_us, timeText],
	["Prefetched\ntime", file => file.prefetched.disk_us, timeText],
];

const table = {
	files: figures.files.filter(file => file.prefetched.data_bytes > 0),
	found: [],
	first: 0,
};

function fileRow(file) {
	const path = nameOf(file), cut = path.lastIndexOf("/") + 1;
	const name = element("button", { className: "path" }, span("quiet", path.slice(0, cut)), path.slice(cut));
	const cells = COLUMNS.slice(1).map(([, valueOf, format]) =>
		valueOf(file) === null ? span("quiet", "–") : format(valueOf(file)));

	return element("tr", { onclick: () => openFile(file), ariaCurrent: file === pageMap.file ? "true" : null },
		       ...[name, ...cells].map(cell => element("td", {}, cell)));
}

function drawRows(first = table.first) {
	const shown = table.found.slice(first, first + ROWS_IN_PAGE), n = table.found.length;

	table.first = first;
	byId("rows").replaceChildren(...shown.map(fileRow));
	byId("count").textContent = n === 0 ? "No file matches"
		: `${numberText(first + 1)}–${numberText(first + shown.length)} of ${countText(n, "file")}`;
	byId("previous").disabled = first === 0;
	byId("next").disabled = first + shown.length >= n;
}

function searchFiles() {
	const words = byId("search").value.toLowerCase().split(" ");

	table.found = table.files.filter(file => words.every(word => nameOf(file).toLowerCase().includes(word)));
	drawRows(0);
}

function sortFiles(heading, [, valueOf, , leastFirst]) {
	const ascending = heading.ariaSort ? heading.ariaSort === "descending" : leastFirst;

	for (const other of byId("columns").children)
		other.ariaSort = null;
	heading.ariaSort = ascending ? "ascending" : "descending";
	/* Unknown values come last in either direction. */
	table.files.sort((one, other) => {
		const a = valueOf(one), b = valueOf(other);

		return (a === null) - (b === null) || ((a > b) - (a < b)) * (ascending ? 1 : -1);
	});
	searchFiles();
}

function startTable() {
	for (const column of COLUMNS)
		byId("columns").append(element("th", { scope: "col", onclick() { sortFiles(this, column); } },
					       element("button", {}, column[0])));
	byId("search").oninput = searchFiles;
	byId("previous").onclick = () => drawRows(table.first - ROWS_IN_PAGE);
	byId("next").onclick = () => drawRows(table.first + ROWS_IN_PAGE);
	byId("columns").children[COLUMNS.findIndex(([heading]) => heading === "Cold\ntime")].click();
}
