"""The page, in a real browser."""

import shutil

import pytest
from msgspec.structs import replace
from support.needs import CORPUS, needs_corpus
from support.plans import chain_file, planned

import tacopt
from tacopt.report.html import render_page

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"]
        )


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a plan's page. The test fails if that logs anything or asks for another file."""
    page, path, events = browser.new_page(), tmp_path / "a plan.html", []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda happened: events.append(str(happened)))
    page.on("request", lambda request: events.append(request.url))

    def open_page(plan):
        path.write_text(render_page(plan), encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert events == [path.as_uri()]


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "chain.tflite"
    return tacopt.plan(chain_file(path, ["SIN", "MATRIX_DIAG", *["ABS"] * 10]))


def column(page, number):
    return page.locator(f"#ops td:nth-child({number})").all_text_contents()


def test_the_page_says_what_is_on_the_cpu_and_why(visit, plan):
    page = visit(plan)
    assert page.inner_text("h1") == "2 of 12 ops stay on the CPU"
    assert "1 x MATRIX_DIAG" in page.inner_text("#blockers")
    assert "To do" in page.inner_text("#blockers")
    assert page.locator(".box.ops .title").all_text_contents() == ["SIN", "MATRIX_DIAG", "10 x ABS"]
    assert page.text_content(".box.blocker .number") == "1"
    copies = page.locator(".box.transfer .title").all_text_contents()
    assert copies == ["copy 256 bytes to GPU", "copy to CPU"]
    assert "not measured" in page.inner_text("#time")


def test_sorting(visit, plan):
    ops = (replace(op, estimated_us=[900, 20_000, 3][op.index % 3]) for op in plan.ops)
    page = visit(replace(plan, ops=tuple(ops)))
    page.click("th:has-text('Estimate')")
    assert column(page, 6)[::4] == ["20.0 ms", "900 us", "3.0 us"]
    page.click("th:has-text('Estimate')")
    assert column(page, 6)[::4] == ["3.0 us", "900 us", "20.0 ms"]
    page.click("th:has-text('Op')")
    assert column(page, 2)[-3:] == ["ABS", "MATRIX_DIAG", "SIN"]
    page.click("th:has-text('#')")
    assert column(page, 1) == list(map(str, range(12)))


def test_filtering(visit, plan):
    page = visit(plan)
    page.fill("#search", "abs T1")
    assert column(page, 3) == ["t10", "t11"]
    page.fill("#search", "")
    page.select_option("#device", "CPU")
    assert column(page, 3) == ["t0", "t1"]
    page.check("#only-blockers")
    assert column(page, 3) == ["t1"]
    page.click(".box.run")
    assert column(page, 2) == ["ABS"] * 10
    page.click("#blockers h3 a")
    assert column(page, 3) == ["t1"]
    page.click("#picked")
    assert page.inner_text("#count") == "12 of 12 ops"


def test_names_stay_text(visit, tmp_path):
    name = "\"'></title></script><script>alert(1)</script><img src=x>{{ 1 }}&amp;"
    path = chain_file(tmp_path / "a&lt;b.tflite", [name, "ABS"], [name, "<script>\x1b"])
    plan = tacopt.plan(path)
    ops = tuple(replace(op, subgraph=f"{name}{op.index}", lowerings=(name,)) for op in plan.ops)
    page = visit(replace(plan, ops=ops, target=name, warnings=(name,), hints=(f"`{name}`",)))
    assert column(page, 4) == [name, "<script>\\x1b"]
    assert page.inner_text("#blockers h3 a") == f"1 x CUSTOM {name}"
    assert "output <script>\\x1b" in page.locator(".box .title").all_text_contents()
    assert "a&lt;b.tflite" in page.title()
    assert page.locator("script, img").count() == 1


def test_a_large_table_shows_its_start_and_filters_all(visit, plan):
    page = visit(replace(plan, ops=tuple(planned("g" * 1000 + "c").values())))
    assert page.locator("#ops tbody tr").count() == 1000
    assert page.is_visible("#ops tbody")
    page.click("#all")
    assert page.locator("#ops tbody tr").count() == 1001
    page.select_option("#device", "CPU")
    assert column(page, 1) == ["1000"]


@pytest.mark.parametrize(
    ("kinds", "devices", "headline"),
    [
        (["ABS"], (), "The whole model already runs on the GPU"),
        (["ABS"], ["CPU"], "The whole model runs on the CPU"),
        ([], ["CPU"], "The whole model runs on the CPU"),
    ],
)
def test_headlines(visit, tmp_path, kinds, devices, headline):
    page = visit(tacopt.plan(chain_file(tmp_path / "m.tflite", kinds), devices=devices))
    assert page.inner_text("h1") == headline
    assert not page.locator("#blockers").count()


@needs_corpus
@pytest.mark.parametrize("name", ["yolox_nano_nchw_f16", "yamnet_int8", "micro_mnist_lstm_f32"])
def test_real_models(visit, name):
    plan = tacopt.plan(CORPUS / "models" / f"{name}.tflite")
    page = visit(plan)
    assert page.inner_text("#count").startswith(f"{len(plan.ops)} of")
    assert page.locator("#blockers li").count() == len(plan.blockers)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
