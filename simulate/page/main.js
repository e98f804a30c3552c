/* Draws the page, and redraws the charts when its width or colours change. */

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
