/* Draws the page, and draws again what depends on its width or colours. */

function redraw() {
	drawTimeline();
	drawTreemap();
	drawPageMap();
}

drawHeadline();
drawSizes();
startTable();
startPageMap(table.files[0]);
drawRows();
drawTimeline();
startTreemap();

let drawnWidth = document.body.clientWidth;

addEventListener("resize", () => {
	if (drawnWidth !== document.body.clientWidth)
		redraw();
	drawnWidth = document.body.clientWidth;
});
addEventListener("scroll", () => byId("tree").contains(document.activeElement) || hideTip());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);

/* The second callback comes after the first frame is painted. */
requestAnimationFrame(() => requestAnimationFrame(() => performance.mark("drawn")));
