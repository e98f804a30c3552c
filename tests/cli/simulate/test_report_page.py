"""The report's page in Chromium. Every test also fails on a console message or a request."""
import json
import re

import pytest
from selenium.webdriver import ActionChains, Keys

from ext_images import Image
from report_samples import HOSTILE_NAMES, PAGE, PROFILE, write_hostile_files, write_tree
from vm.browser import chromium, open_report

N_MANY = 2000
COUNT_PIXELS = """
    const [canvas, colour] = [document.getElementById(arguments[0]), arguments[1]];
    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
    copy.drawImage(canvas, 0, 0);
    copy.fillStyle = getComputedStyle(canvas).getPropertyValue(`--${colour}`);
    copy.fillRect(0, 0, 1, 1);
    const image = copy.getImageData(0, 0, canvas.width, canvas.height);
    const pixels = new Uint32Array(image.data.buffer);
    return pixels.filter(pixel => pixel === pixels[0]).length - 1;
"""


class Page:
    def __init__(self, driver):
        self.driver = driver

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        return [text.replace("\N{NO-BREAK SPACE}", " ") for text in self.exact_texts(selector)]

    def exact_texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(node => node.textContent)",
            selector)

    def text(self, selector):
        return self.find(selector).text

    def paths(self):
        return self.texts("#rows td:first-child")

    def tile(self, name):
        return self.find(f'#tree [aria-label^="{name},"]')

    def press(self, selector, words):
        self.driver.find_elements("css selector", selector)[
            self.texts(selector).index(words)].click()

    def search(self, words):
        self.find("#search").send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.BACKSPACE, words)

    def pixels(self, canvas, colour):
        return self.driver.execute_script(COUNT_PIXELS, canvas, colour)

    def requests(self):
        events = [json.loads(entry["message"])["message"]
                  for entry in self.driver.get_log("performance")]
        return [event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"]


@pytest.fixture(scope="module")
def reports(bootwarm, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    tree = write_tree(folder / "tree")
    image = Image.make(folder / "image", tree).path
    deep = "/d" * 400
    (tree / deep[1:]).mkdir(parents=True)
    large = [f"{deep}/leaf", *(f"/srv/{number}" for number in range(N_MANY))]
    for path in large:
        (tree / path[1:]).write_bytes(b"x")
    with open(tree / "sparse", "wb") as file:
        file.truncate(2**40)
    (tree / "sbin").mkdir(exist_ok=True)
    (tree / "sbin/init").write_bytes(b"x")
    modules = [f"/usr/lib/modules/{release}/a.ko" for release in ("6.9.0", "6.12.0")]
    for path in modules:
        (tree / path[1:]).parent.mkdir(parents=True)
        (tree / path[1:]).write_bytes(b"x")
    for name, profile, *source in [
            ("kernels", "\n".join(modules), "--root", tree),
            ("boot", "/sbin/init", "--root", tree),
            ("recorded", PROFILE, "--image", image),
            ("hostile", write_hostile_files(tree), "--root", tree),
            ("lookups", "/etc/small\tlookup", "--image", image),
            ("large", "\n".join([*large, f"/sparse\t{2**39}+{PAGE} used"]), "--root", tree)]:
        bootwarm("build", "-", "-o", folder / name, *source, input=profile)
        bootwarm("report", folder / name, "-o", folder / f"{name}.html", *source)
    # On flash, a tile's size does not depend on the platter's position.
    bootwarm("report", folder / "recorded", "-o", folder / "flash.html", "--disk", "emmc",
             "--image", image)
    return folder


@pytest.fixture(scope="module")
def driver():
    with chromium(logs=("browser", "performance")) as driver:
        # The browser's own first page has logs too.
        driver.get("about:blank")
        driver.get_log("browser")
        driver.get_log("performance")
        yield driver


@pytest.fixture
def page(driver, reports, request):
    path, page = reports / f"{getattr(request, 'param', 'recorded')}.html", Page(driver)
    open_report(driver, path)
    yield page
    messages, requests = driver.get_log("browser"), page.requests()
    assert messages == [] and requests == [path.as_uri()]


def showing(name):
    return pytest.mark.parametrize("page", [name], indirect=True)


def test_headline_and_charts(page):
    assert page.texts("#tiles .figure")[1:3] == ["28.0 KiB", "88.0 KiB"]
    assert "simulated disk time" in page.text("#tiles") and page.texts("#notes li") == []
    for plot in ("cold-plot", "prefetched-plot"):
        assert page.pixels(plot, "data") > 0 and page.pixels(plot, "metadata") > 0
    assert "page cache" in page.text("#layer")
    cells = page.texts("#cold-sizes > span")
    counts = dict(zip(cells[::2], cells[1::2]))
    assert (counts["Under 1 KiB"], counts["16 KiB to 64 KiB"]) == ("1", "2")


def test_no_line_breaks_between_a_number_and_its_unit(page):
    text = " ".join(page.exact_texts("header, main :is(dd, td, p, li, span)"))
    assert set(re.findall(r"\d(\s)(?:m?s|B|[KMG]iB|rpm|MB/s)\b", text)) == {"\N{NO-BREAK SPACE}"}


@showing("flash")
def test_the_treemap_zooms_and_opens_a_file(page):
    before = page.tile("tool").size
    page.tile("usr/bin").send_keys(Keys.ENTER)
    assert page.texts("#crumbs button") == ["All files", "usr/bin"]
    assert "srv" not in page.text("#tree")
    after = page.tile("tool").size
    assert after["width"] * after["height"] > before["width"] * before["height"]
    page.press("#treemap-scenario button", "Prefetched")
    assert page.texts("#crumbs button")[1].startswith("usr")
    page.press("#treemap-scenario button", "Cold start")
    ActionChains(page.driver).send_keys(Keys.ESCAPE).perform()
    assert page.texts("#crumbs button") == ["All files"]

    for name, path in (("tool", "/usr/bin/tool"), ("data", "/srv/data")):
        page.tile(name).click()
        assert page.text("#file-name") == path


def test_the_table_sorts_and_searches(page):
    page.press("#columns button", "Wasted")
    assert page.paths() == ["/srv/data", "/usr/bin/tool", "/etc/small"]
    page.press("#columns button", "Wasted")
    assert page.paths() == ["/etc/small", "/usr/bin/tool", "/srv/data"]
    page.search("BIN too")
    assert page.texts("#rows td")[:7] == [
        "/usr/bin/tool", "64.0 KiB", "0.10 s", "32.0 KiB", "16.0 KiB", "16.0 KiB", "28.0 KiB"]
    assert page.text("#count") == "1–1 of 1 file"
    page.search(".*")
    assert page.paths() == [] and page.text("#count") == "No file matches"


def test_a_row_opens_its_page_map(page):
    page.press("#rows button", "/usr/bin/tool")
    assert page.texts("#pages-legend li")[:3] == [
        "Used: 4 pages", "Read but unused: 4 pages", "Untouched: 8 pages"]
    used, unused, untouched = (page.pixels("pages", colour)
                               for colour in ("used", "unused", "untouched"))
    assert used > 0 and (unused / used, untouched / used) == pytest.approx((1, 2), rel=0.1)
    assert page.texts("#section-rows td")[:5] == [
        ".text", "4.0 KiB", "20.0 KiB", "20.0 KiB", "8.0 KiB"]
    page.find("#show-small").click()
    assert page.texts("#section-rows .path") == [".text", ".rodata", ".data", ".shstrtab"]
    page.press("#file-scenario button", "Prefetched")
    assert page.texts("#pages-legend li")[1] == "Read but unused: 3 pages"
    page.press("#rows button", "/srv/data")
    assert page.text("#no-sections") == "No ELF sections: it is not an ELF file."


@showing("hostile")
def test_hostile_names_stay_text(page):
    paths = sorted(f"/odd/{shown}" for shown in HOSTILE_NAMES.values())
    assert sorted(page.paths()) == paths
    for path in paths[:2]:
        page.press("#rows button", path)
        assert page.texts("#file-name, #section-rows .path")[:2] == [path, "</script><b>\\x1b[1m"]
    ActionChains(page.driver).move_to_element(page.tile("<img src=x onerror=alert(1)>")).perform()
    assert page.texts("#tip div")[0] == "/odd/<img src=x onerror=alert(1)>"
    assert page.texts("img, b") == [] and len(page.texts("script")) == 2


@showing("boot")
def test_the_page_tells_the_time_that_belongs_to_no_file(page):
    assert "mounting, 5 assumed probes of the disk" in page.texts("#notes li")[0]


@showing("hostile")
def test_the_page_says_what_the_list_lacks(page):
    for words in ("no times", "no record of use", "read-ahead are modelled", "disk addresses"):
        assert words in page.text("#notes")
    assert page.texts("#tiles .figure")[1:3] == ["Unknown", "Unknown"]
    assert page.texts("#pages-legend li")[0] == "Read, with no record of use: 16 pages"
    assert page.pixels("cold-plot", "data") > 0


@showing("kernels")
def test_the_page_names_the_kernel_that_it_counts(page):
    assert "only those of 6.12.0" in page.text("#notes")
    assert page.paths() == ["/usr/lib/modules/6.12.0/a.ko"]


@showing("lookups")
def test_a_list_with_no_data(page):
    assert page.paths() == []
    page.find("#tree .file").click()
    assert "none of its data" in page.text("#file-facts")


@showing("large")
def test_a_large_list_draws_a_bounded_page(page):
    assert page.text("#count") == "1–15 of 2,002 files"
    page.find("#next").click()
    assert page.text("#count") == "16–30 of 2,002 files"
    assert len(page.texts("#tree button")) < N_MANY / 2
    page.tile("srv").send_keys(Keys.ENTER)
    assert page.texts("#crumbs button") == ["All files", "srv"]
    page.search("sparse")
    page.press("#rows button", "/sparse")
    assert page.text("#pages-legend li") == "Used: 1 page" and page.pixels("pages", "used") > 0
    assert page.find("#pages").size["height"] < 1000


def test_the_policy_forbids_requests(driver, reports):
    open_report(driver, reports / "recorded.html")
    assert driver.execute_async_script("""
        addEventListener("securitypolicyviolation", event => arguments[0](event.disposition));
        new Image().src = "flash.html";
    """) == "enforce"
    # This also shows that the other tests would see a message.
    assert any("Content Security Policy" in entry["message"] for entry in driver.get_log("browser"))
    driver.get("about:blank")
    driver.get_log("browser")
    driver.get_log("performance")


def test_dark_and_narrow(page):
    def emulate(scheme, width):
        page.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})
        page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": 0, "deviceScaleFactor": 0, "mobile": False})
        # Both changes reach the page before its next frame.
        page.driver.execute_async_script("requestAnimationFrame(arguments[0])")
        return page.find("body").value_of_css_property("background-color")

    try:
        assert emulate("light", 1200) != emulate("dark", 380)
        assert page.pixels("cold-plot", "data") > 0
        assert page.driver.execute_script("return document.documentElement.scrollWidth") <= 380
    finally:
        emulate("", 0)
