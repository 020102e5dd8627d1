"""The pages, in real browsers."""

import os
import re
import shutil
from pathlib import Path

import pytest
from helpers import PROBLEM, RIGHT, WRONG, cli, wait_until, write_rows

from human_eval.evaluation import evaluate_functional_correctness

pytestmark = pytest.mark.browser

HOSTILE = "</script><img src=x onerror=\"document.title='taken'\">"
TASKS = 240  # so many that the page has room for no more than each task's outcomes
LONG_NAME = "an-organisation/a-model-with-a-long-name-instruct-0.1"
HELPER = "def half(n):\n    return sum(1 for _ in range(2000)) * n // 4000\n\n\n"
DIVIDES = "    return 8 / n\n"
# By task number, the samples that are neither right nor simply wrong.
SPECIAL = {
    7: ["    raise KeyError\n", "    raise OSError\n", "    return (\n", DIVIDES],
    8: ["    return 8 % n\n", "    # zero division by: ZeroDivisionError\n" + WRONG],
    9: [f"    raise KeyError\n#{HOSTILE}"],
    20: ["    i = 0\n    while half(i) >= 0:\n        i += 1\n"],
    21: ["    items = [0]\n    for i in items:\n        if i >= 0:\n            items.append(i)\n"],
    22: ["    " + "#" * 5000 + "\n    while True: pass\n"],
    70: [DIVIDES],
}


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    problem = {**PROBLEM, "prompt": HELPER + PROBLEM["prompt"]}
    problems = [{**problem, "task_id": f"t/{n}"} for n in range(TASKS)]
    problem_file = write_rows(folder / "problems.jsonl", problems)

    def score(name, model, completions_of):
        rows = [
            {"task_id": f"t/{n}", "completion": x} for n in range(TASKS) for x in completions_of(n)
        ]
        settings = {"problem_file": problem_file, "model": model, "timeout": 0.5}
        evaluate_functional_correctness(rows, out_dir=folder / name, **settings)
        return folder / name

    mixed = score("a", "alpha", lambda n: [WRONG, WRONG, RIGHT, *SPECIAL.get(n, [])])
    never = score("b", "beta", lambda n: [RIGHT if n == 0 else WRONG])
    often = score("c", LONG_NAME, lambda n: [WRONG if n < 2 else RIGHT])
    cli("report", mixed, f"--html={folder}/report.html")
    cli("compare", mixed, never, often, f"--html={folder}/compare.html")
    table = cli("table", f"m-step1={never}", f"m-step2={often}", "--format=html")
    Path(folder, "table.html").write_text(table.stdout)
    return folder


def start_browser(name, is_dark=False):
    from selenium import webdriver

    if name == "firefox":
        options = webdriver.FirefoxOptions()
        options.binary_location = shutil.which("firefox-esr") or shutil.which("firefox")
        options.add_argument("-headless")
        options.set_preference("layout.css.prefers-color-scheme.content-override", int(not is_dark))
        options.enable_bidi = True
        return webdriver.Firefox(options, webdriver.FirefoxService(shutil.which("geckodriver")))
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.add_argument("--headless")
    options.add_argument("--disable-background-networking")
    if is_dark:
        options.add_argument("--force-dark-mode")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.enable_bidi = True
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    with start_browser(request.param) as driver:
        yield driver


class Page:
    def __init__(self, driver, folder):
        self.driver = driver
        self.folder = folder

    def open(self, name, state="", width=1100):
        self.driver.get("about:blank")
        size = {"width": width, "height": 700}
        window = self.driver.current_window_handle
        self.driver.browsing_context.set_viewport(context=window, viewport=size)
        self.driver.get(Path(self.folder, name + ".html").as_uri() + state)

    def js(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        """Of the elements that can be seen."""
        return self.js(
            "[...document.querySelectorAll(arguments[0])].filter((x) => x.checkVisibility())"
            ".map((x) => x.textContent.trim())",
            selector,
        )

    def listed(self):
        return self.texts("summary .id")

    def search(self, text):
        self.js("document.getElementById('search').select()")
        self.find("#search").send_keys(text)

    def show(self, label):
        from selenium.webdriver.support.select import Select

        Select(self.find("#filter")).select_by_visible_text(label)

    def unfold(self, task):
        self.js("arguments[0].click()", self.find(f"[data-id='{task}'] summary"))

    def press(self, *names):
        from selenium.webdriver import ActionChains, Keys

        ActionChains(self.driver).send_keys(*(getattr(Keys, name) for name in names)).perform()

    def focused_task(self):
        """The task that has the focus, if nothing covers its row."""
        return self.js(
            """(() => {
              const focused = document.activeElement;
              const box = focused.getBoundingClientRect();
              const onTop = document.elementFromPoint(box.left + 30, box.top + 2);
              return focused.contains(onTop) && focused.closest("details")?.dataset.id;
            })()"""
        )


@pytest.fixture
def page(browser, pages):
    return Page(browser, pages)


@pytest.mark.parametrize("name", ["report", "compare"])
def test_a_rare_outcome_has_a_sample_in_each_task_that_its_filter_lists(page, name):
    page.open(name)
    page.show("with a failure: syntax")
    assert page.listed() == ["t/7"]
    page.unfold("t/7")
    assert page.texts("article .tag") == ["syntax"]
    page.show("all tasks")
    assert len(page.texts("article .tag")) >= 6


def test_a_time_out_marks_the_samples_own_loop(page):
    page.open("report")
    page.show("with a failure: time")
    for task in page.listed():
        page.unfold(task)
    assert page.texts("mark") == ["while half(i) >= 0:", "for i in items:", "while True: pass"]


def test_a_task_that_flipped_shows_the_passing_and_the_failing_program(page):
    page.open("compare")
    page.show("alpha beats beta")
    page.unfold("t/5")
    headings = page.texts("article h3")
    assert {"alpha · Sample 2 passed", "beta · Sample 0 wrong answer"} <= set(headings)


def test_a_search_finds_a_message_as_it_is_printed_and_little_else(page):
    page.open("report")
    page.search("ZeroDivisionError: division by zero")
    assert page.listed() == ["t/7", "t/70"]
    page.unfold("t/7")
    assert page.texts("article h3") == ["Sample 6 exception"]
    searches = {
        "T/7": ["t/7"],
        "time": ["t/20", "t/21", "t/22"],
        "modulo  by zer": ["t/8"],
        "return (": ["t/7"],
        "zero KeyError": [],
    }
    for phrase, tasks in searches.items():
        page.search(phrase)
        assert page.listed() == tasks


@pytest.mark.parametrize("width", [1100, 360])
def test_a_link_takes_the_focus_to_a_row_that_can_be_seen(page, width):
    page.open("compare", "#task=t/100", width)
    assert page.focused_task() == "t/100"
    page.press("TAB", "ENTER")  # its own link
    assert page.focused_task() == "t/100"
    page.js("document.querySelector('.verdict a').focus()")
    page.press("ENTER")
    assert page.focused_task() == "t/0"
    page.open("compare", width=width)
    page.press("TAB", "ENTER")  # the link that skips to the list
    assert page.focused_task() == "t/0"
    page.js("document.querySelectorAll('.grid span')[50].click()")
    assert page.focused_task() == "t/50"


@pytest.mark.parametrize("width", [1100, 360])
def test_each_count_of_failures_is_at_the_end_of_its_own_bar(page, width):
    page.open("compare", width=width)
    rows = page.js(
        """[...document.querySelectorAll(".share .bar")].map((bar) => [
          bar.closest("tr").innerText, bar.getBoundingClientRect().toJSON(),
          bar.nextSibling.getBoundingClientRect().toJSON(),
        ])"""
    )
    assert re.match(r"wrong answer\s+481 \(65\.8%\)", rows[0][0])
    for _, bar, count in rows:
        assert 0 < count["left"] - bar["right"] < 12 and count["right"] <= width
        assert count["top"] <= bar["top"] and bar["bottom"] <= count["bottom"]
    assert max(rows, key=lambda row: row[1]["width"])[0].endswith("239 (99.6%)")


def test_the_whole_text_of_the_show_box_can_be_read(page):
    label = f"{LONG_NAME} beats alpha"
    page.open("compare")
    page.show(label)
    box, text = page.js(
        """(() => {
          const box = document.getElementById("filter");
          const pen = document.createElement("canvas").getContext("2d");
          pen.font = getComputedStyle(box).font;
          return [box.clientWidth, pen.measureText(box.selectedOptions[0].text).width];
        })()"""
    )
    assert box > text + 20
    page.open("compare", width=360)
    page.show(label)
    assert page.find("#status").text.endswith(label)
    assert page.js("document.documentElement.scrollWidth") <= 360


def test_an_address_that_names_nothing_on_the_page_gets_a_message(page):
    page.open("report", "#task=t/999")
    assert page.find("#status").text == 'This page has no task "t/999".'
    assert 0 < page.js("document.getElementById('status').getBoundingClientRect().top") < 700
    page.js("location.hash = 'show=b7'")
    wait_until(lambda: 'no choice "b7"' in page.find("#status").text, 10)
    assert len(page.listed()) == TASKS


def test_back_restores_the_search_and_the_filter(page):
    def state():
        values = [page.find(box).get_property("value") for box in ("#search", "#filter")]
        return *values, page.listed()

    page.open("compare")
    page.search("t/7")
    page.js("[...document.querySelectorAll('.verdict a')].pop().click()")
    assert state() == ("", "a2", ["t/0"])
    page.driver.get("about:blank")
    for expected in (("", "a2", ["t/0"]), ("t/7", "", ["t/7"])):
        page.driver.back()
        wait_until(lambda expected=expected: state() == expected, 10)


def test_a_samples_text_stays_text(page):
    page.open("report", "#task=t/9")
    assert HOSTILE in page.find("details[open]").text and page.driver.title != "taken"
    assert page.js("performance.getEntriesByType('resource').length") == 0


def test_the_table_has_its_chart_and_fits_a_phone(page):
    page.open("table", width=360)
    assert len(page.texts("svg circle")) == 2
    assert page.js("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize("name", ["chromium", "firefox"])
def test_the_page_follows_a_dark_theme(pages, name):
    with start_browser(name, is_dark=True) as driver:
        page = Page(driver, pages)
        page.open("report")
        assert page.js("getComputedStyle(document.body).backgroundColor") == "rgb(20, 23, 28)"
