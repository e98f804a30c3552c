/* Draws a treemap of folders and files by simulated I/O time. Its area limits the number of tiles. */

const TILE = { leastArea: 260, leastShown: 100, title: 19, edge: 3, leastShare: 0.02 };
const treemap = { shown: null };

function newNode(name, parent, more) {
	return { name, parent, us: 0, files: 0, used: 0, wasted: 0, data: 0, ...more };
}

function addUp(node, part) {
	for (const key of ["us", "files", "used", "wasted", "data"])
		node[key] += part[key];
}

/* Adds up a folder. If it holds only one subfolder, the two become one node, such as "usr/bin". */
function finishFolder(node) {
	const held = node.children.filter(child => child.file?.type !== "directory"), [only] = held;

	held.forEach(child => child.children && finishFolder(child));
	node.children.forEach(child => addUp(node, child));
	if (node.parent && held.length === 1 && only.children) {
		node.name += `/${only.name}`;
		node.path = only.path;
		node.children = node.children.filter(child => child !== only).concat(only.children);
		node.children.forEach(child => { child.parent = node; });
	}
	node.children.sort((a, b) => b.us - a.us);
}

function buildTree(scenario) {
	const root = newNode("/", null, { path: "/", children: [] }), folders = new Map([["", root], ["/", root]]);

	function folderAt(path) {
		if (!folders.has(path)) {
			const cut = path.lastIndexOf("/"), parent = folderAt(path.slice(0, cut));

			folders.set(path, newNode(path.slice(cut + 1), parent, { path, children: [] }));
			parent.children.push(folders.get(path));
		}
		return folders.get(path);
	}

	for (const file of figures.files.filter(each => each[scenario].disk_us > 0)) {
		const path = nameOf(file), cut = path.lastIndexOf("/"), isFolder = file.type === "directory";
		const parent = folderAt(isFolder ? path : path.slice(0, cut)), cost = file[scenario];

		parent.children.push(newNode(isFolder ? "(folder metadata)" : path.slice(cut + 1), parent, {
			path, file, us: cost.disk_us, files: +(cost.data_bytes > 0), data: cost.data_bytes,
			used: cost.used_bytes ?? 0, wasted: cost.wasted_bytes ?? 0,
		}));
	}
	finishFolder(root);
	return root;
}

/* Children too small to see become one tile, which can be zoomed into like a folder. */
function visibleChildren(node, area) {
	const nLarge = firstIndex(node.children, child => child.us / node.us * area < TILE.leastArea);
	/* The folder being shown needs some tiles, even if all its children are small. */
	const n = node === treemap.shown ? nLarge || TILE.leastShown : nLarge;
	const children = node.children.slice(n);

	if (children.length < 2)
		return node.children;
	const rest = newNode(`${numberText(children.length)} smaller`, node, { path: node.path, children, isRest: true });

	children.forEach(child => addUp(rest, child));
	return [...node.children.slice(0, n), rest];
}

/* Lays the tiles out in rows along the shorter side. A row grows while its tiles get squarer. */
function* squarify(nodes, { x, y, width, height }) {
	let left = nodes.reduce((sum, node) => sum + node.us, 0);

	for (let first = 0, end = 0; first < nodes.length; first = end) {
		const wide = width > height, side = wide ? height : width, scale = width * height / left;
		let sum = 0, least = Infinity, most = 0, best = Infinity;

		for (; end < nodes.length; end++) {
			const { us } = nodes[end], square = (sum + us) ** 2 * scale / side ** 2;

			[least, most] = [Math.min(least, us), Math.max(most, us)];
			if (Math.max(most / square, square / least) > best)
				break;
			best = Math.max(most / square, square / least);
			sum += us;
		}
		const thickness = sum * scale / side;
		let along = 0;

		for (const node of nodes.slice(first, end)) {
			const length = side * node.us / sum;

			yield [node, wide ? { x, y: y + along, width: thickness, height: length }
					  : { x: x + along, y, width: length, height: thickness }];
			along += length;
		}
		[x, y, width, height] = wide ? [x + thickness, y, width - thickness, height]
					     : [x, y + thickness, width, height - thickness];
		left -= sum;
	}
}

function tileColour({ used, wasted, data }) {
	if (used + wasted === 0)
		return data ? "tile-unknown" : "tile-metadata";
	return `waste-${Math.min(3, Math.floor(4 * wasted / (used + wasted)))}`;
}

function describeNode(node) {
	const withKnownUse = node.used + node.wasted;

	return [node.isRest ? `${node.name} in ${node.path}` : node.path,
		`${timeText(node.us)} simulated, ${percentText(node.us, treemap.shown.us)} of this view`,
		node.data ? `${sizeText(node.data)} of data read` +
			(withKnownUse ? `, ${percentText(node.wasted, withKnownUse)} unused` : "") : "Metadata only",
		...node.children ? [countText(node.files, "file")] : []];
}

function tile(node, box, isOpen, depth) {
	const made = element("button", {
		className: `${node.children ? "folder" : "file"}${isOpen ? " open" : ""}`,
		tabIndex: depth === 1 ? 0 : -1,
		ariaLabel: `${node.name}, ${timeText(node.us)}`,
		onclick: () => node.children ? zoomTo(node) : openFile(node.file),
	});
	const [left, top] = [box.x, box.y].map(Math.round);

	made.style.cssText = `left: ${left}px; top: ${top}px; width: ${Math.round(box.x + box.width) - left}px;` +
		`height: ${Math.round(box.y + box.height) - top}px`;
	if (isOpen)
		made.append(span("", node.name, box.width > 8 * node.name.length + 70 ? span("quiet", `  ${timeText(node.us)}`) : ""));
	else if (box.width > 44 && box.height > 19)
		made.append(span("", node.name, node.children && !node.isRest ? "/" : ""),
			    box.height > 36 && box.width > 56 ? span("", timeText(node.us)) : "");
	return withTip(isOpen ? made : painted(made, tileColour(node)), () => describeNode(node));
}

function* tilesIn(folder, room, depth) {
	for (const [node, box] of squarify(visibleChildren(folder, room.width * room.height), room)) {
		const isOpen = node.children && !node.isRest && node.us > TILE.leastShare * treemap.shown.us &&
			box.width > 80 && box.height > 64;

		yield tile(node, box, isOpen, depth);
		if (isOpen)
			yield* tilesIn(node, { x: box.x + TILE.edge, y: box.y + TILE.title, width: box.width - 2 * TILE.edge,
					       height: box.height - TILE.title - TILE.edge }, depth + 1);
	}
}

function drawTreemap() {
	const tree = byId("tree"), { shown } = treemap, crumbs = [];

	for (let node = shown; node; node = node.parent)
		crumbs.unshift(element("button", { className: "path", onclick: () => zoomTo(node) },
				       node.parent ? node.name : "All files"));
	crumbs.at(-1).ariaCurrent = "location";
	byId("crumbs").replaceChildren(...crumbs, span("quiet", `${timeText(shown.us)}, ${countText(shown.files, "file")}`));
	tree.replaceChildren(...tilesIn(shown, { x: 0, y: 0, width: tree.clientWidth, height: tree.clientHeight }, 1));
}

function zoomTo(node) {
	treemap.shown = node;
	drawTreemap();
	byId("tree").focus({ preventScroll: true });
	hideTip();
}

/* The deepest folder on the way to a path, so that a change of scenario keeps the zoom. */
function folderToward(node, path) {
	const next = node.children.find(child => child.children && `${path}/`.startsWith(`${child.path}/`));

	return next ? folderToward(next, path) : node;
}

function startTreemap() {
	const { files, files_with_use } = figures.totals;
	const shares = ["Under 25% of the data read is unused", "25–50%", "50–75%", "75% or more"];

	scenarioSwitch("treemap-scenario", scenario => {
		treemap.shown = folderToward(buildTree(scenario), treemap.shown?.path ?? "/");
		drawTreemap();
	});
	byId("treemap").onkeydown = event => {
		if (event.key === "Escape" && treemap.shown.parent)
			zoomTo(treemap.shown.parent);
	};
	drawLegend("treemap-legend", [
		...files_with_use ? shares.map((words, step) => [`waste-${step}`, words]) : [],
		...files_with_use < files ? [["tile-unknown", "No record of use"]] : [],
		["tile-metadata", "Metadata only"],
	]);
}
