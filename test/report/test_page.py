"""The page, in a real browser."""

import shlex
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace
from support.flawed_device import chain_with_sine, flawed_target
from support.needs import CORPUS, needs_corpus
from support.plans import WIDE_INPUT, chain_file, planned, run_main, text_file

import tacopt
from tacopt.report.html import render_page
from tacopt.report.next_steps import Request
from tacopt.verification.verdicts import LocatedFault, OnDevice

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")


#: The text, outside the graph, that is cut off or that lies beyond the window's edge.
CLIPPED = """() => [...document.querySelectorAll("main *:not(svg, svg *, figure, .skip)")]
  .filter((it) => it.checkVisibility() && (it.getBoundingClientRect().right > innerWidth + 1
    || (it.clientWidth && it.scrollWidth > it.clientWidth + 1)))
  .map((it) => it.outerHTML.slice(0, 80))"""
#: The text whose contrast with its background is below 4.5, which WCAG asks for.
FAINT = """() => {
  const paint = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const light = (colour) => {
    paint.fillStyle = colour;
    paint.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...paint.getImageData(0, 0, 1, 1).data].map((it) => (it / 255) ** 2.2);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (it) => {
    const colour = getComputedStyle(it).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(it.parentElement) : colour;
  };
  return [...document.querySelectorAll("main *:not(title)")].filter((it) => {
    if (![...it.childNodes].some((node) => node.nodeType === 3 && node.data.trim())) return false;
    const shape = it.matches(".number") ? "circle" : "rect";
    const colours = it.matches("text")
      ? [it, it.parentNode.querySelector(shape)].map((each) => getComputedStyle(each).fill)
      : [getComputedStyle(it).color, behind(it)];
    const [a, b] = colours.map(light);
    return Math.max(a / b, b / a) < 4.5;
  }).map((it) => it.outerHTML.slice(0, 80));
}"""


@pytest.fixture(scope="module")
def tab():
    with playwright.sync_playwright() as driver:
        flags = ["--disable-gpu", "--disable-quic"]
        yield driver.chromium.launch(executable_path=CHROMIUM, args=flags).new_page()


@pytest.fixture
def visit(tab, tmp_path):
    """Opens a plan's page, or the one that a command writes.

    The test fails if the page logs anything or asks for another file.
    """
    path, events = tmp_path / "a plan.html", []
    listeners = dict.fromkeys(("console", "pageerror", "dialog"), lambda it: events.append(str(it)))
    listeners["request"] = lambda request: events.append(request.url.partition("#")[0])

    def open_page(given, request=None, size=(1280, 720), scheme="light"):
        if isinstance(given, list):
            run_main(*given, "--html", path)
        else:
            path.write_text(render_page(given, request), encoding="utf-8")
        tab.set_viewport_size({"width": size[0], "height": size[1]})
        tab.emulate_media(color_scheme=scheme)
        tab.goto(path.as_uri())
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert set(events) == {path.as_uri()}


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """A plan with rewrites, blockers and long names."""
    kinds = ["ABS", "LOG_SOFTMAX", *["ABS"] * 4, "MATRIX_DIAG", "LOG_SOFTMAX"]
    names = [f"{at}{'w' * 450}needle{'w' * 450}" for at in range(len(kinds))]
    return tacopt.plan(chain_file(tmp_path_factory.mktemp("m") / "m.tflite", kinds, names))


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "chain.tflite"
    return tacopt.plan(chain_file(path, ["SIN", "MATRIX_DIAG", *["ABS"] * 10]))


def column(page, number):
    return page.locator(f"#ops td:nth-child({number})").all_text_contents()


def commands(page):
    return page.locator("#next .step > .command pre").all_text_contents()


def answers(page):
    return page.locator(".answers .status").all_text_contents()


def tab_to(page, selector):
    for _ in range(60):
        page.keyboard.press("Tab")
        if page.evaluate("(it) => document.activeElement.matches(it)", selector):
            return
    pytest.fail(f"the keyboard does not reach {selector}")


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
    ops = tuple(replace(op, subgraph=f"{name}{op.index}") for op in plan.ops)
    plan = replace(plan, ops=ops, target=name, warnings=(name,), hints=(f"`{name}`",), changed=True)
    page = visit(plan, Request(str(path), {"pins": [name]}))
    assert shlex.split(commands(page)[0])[-1] == name
    assert column(page, 4) == [name, "<script>\\x1b"]
    assert page.inner_text("#blockers h3 a") == f"1 x CUSTOM {name}"
    assert "output <script>\\x1b" in page.locator(".box .title").all_text_contents()
    assert "a&lt;b.tflite" in page.title()
    assert page.locator("script, img").count() == 1


def test_a_large_table_shows_its_start_and_then_all_of_the_selection(visit, plan):
    page = visit(replace(plan, ops=tuple(planned("g" * 1001 + "c").values())))
    rows = page.locator("#ops tbody tr")
    page.click(".box.run")
    assert rows.count() == 1000
    page.press("#all", "Enter")
    assert rows.count() == 1001 and page.is_visible("#picked")
    assert page.evaluate("document.activeElement.cells[0].textContent") == "1000"
    page.go_back()
    page.select_option("#device", "CPU")
    assert column(page, 1) == ["1001"]


def test_the_first_screen_of_a_phone_has_a_command_that_works(visit, tmp_path, monkeypatch):
    model = text_file(tmp_path / "my model.tflite", WIDE_INPUT)
    page = visit(["plan", model, "--precision", "float32"], size=(400, 700))
    assert answers(page)[:2] == ["partial", "not tried"]
    assert page.locator("#next li").first.bounding_box()["y"] < 650
    assert "--allow ports changes the type" in page.inner_text("#next")
    assert "convert with --allow ports" in page.inner_text("#blockers")
    assert str(tmp_path) not in page.content()
    monkeypatch.chdir(tmp_path)
    program, *arguments = shlex.split(commands(page)[0])
    page = visit(arguments)
    assert program == "tacopt" and Path("my model-litert.tflite").exists()
    assert answers(page)[0] == "full"
    told = page.inner_text("#next")
    assert "Wrote my model-litert.tflite" in told and "Run the GPU at float32" in told
    assert "Give the input 'x' as int32" in told
    compile(page.text_content("#next details pre"), "the page", "exec")


def test_a_repaired_fault_has_its_place(visit, tmp_path, monkeypatch):
    model, target = chain_with_sine(3, 0, tmp_path), flawed_target("wrong", tmp_path, monkeypatch)
    page = visit(["convert", model, "-o", tmp_path / "out.tflite", "--target", target])
    assert answers(page)[1] == "right"
    assert "SIN 'planted'" in page.inner_text("#faults")
    assert "place of faults 1, 2" in page.text_content(".box.faulty")
    page.click("#faults a")
    assert column(page, 2) and "planted" in column(page, 3)[0]


def test_a_withheld_model_is_not_said_to_run(visit, tmp_path, monkeypatch):
    model = chain_with_sine(2, 0, tmp_path)
    target = flawed_target("wrong at float16", tmp_path, monkeypatch)
    output = tmp_path / "out.tflite"
    page = visit(["convert", model, "-o", output, "--target", target, "--pin", ".=GPU"])
    assert page.inner_text("h1") == "The model is wrong on the GPU at float16"
    assert "Nothing was written" in page.inner_text("#next")
    flags = f"--target {Path(target).name} --precision float32 --pin .=GPU"
    assert commands(page) == [f"tacopt convert {model.name} -o out.tflite {flags}"]
    assert str(tmp_path) not in page.content()


def test_a_known_fault_is_the_headline(visit, tmp_path):
    plan = tacopt.plan(chain_file(tmp_path / "m.tflite", ["ABS"]))
    page = visit(replace(plan, hazards=1, ops=(replace(plan.ops[0], hazard="it overflows"),)))
    assert page.inner_text("h1") == "The model would be wrong on the GPU"
    assert "ABS 't0'" in page.inner_text("#faults")
    assert commands(page) == ["tacopt split m.tflite -o m-parts"]


def test_a_fault_in_an_op_that_is_gone_leads_to_the_ops_that_replace_it(visit, crowded):
    fault = LocatedFault((f"LOG_SOFTMAX {crowded.rewrites[0].example.tensor!r}",), "it overflows")
    seen = OnDevice(verdict="right", device="GPU", precision="float16", reason="", faults=(fault,))
    page = visit(replace(crowded, on_device=seen))
    page.click("#faults a")
    assert "EXP" in column(page, 2) and "ABS" not in column(page, 2)


def test_a_command_does_not_overwrite_the_model_for_lack_of_a_folder(visit, tmp_path):
    model = text_file(tmp_path / "m.tflite", WIDE_INPUT)
    page = visit(tacopt.plan(model), Request(str(model), {}, "/elsewhere/m.tflite"))
    assert commands(page) == ["tacopt convert m.tflite -o m-litert.tflite --allow ports"]


def test_a_compiler_s_verdicts(visit, tmp_path):
    plan = tacopt.plan(chain_file(tmp_path / "m.tflite", []), target="ethos-u55")
    facts = {"device": "NPU", "precision": "float16", "release": "Vela", "adapter": "a U55"}
    seen = OnDevice(verdict="compiled", reason="it leaves none", **facts)
    page = visit(replace(plan, on_device=seen), Request("m.tflite", {}, "out.tflite"))
    assert "Compile the file with Vela for a U55" in page.inner_text("#next")
    page = visit(replace(plan, on_device=replace(seen, verdict="not_compiled")))
    assert (page.inner_text("h1"), answers(page)[1]) == ("The model does not suit the NPU", "unfit")


def test_under_the_latency_objective_the_graph_is_said_to_be_the_plan(visit, tmp_path):
    model = chain_file(tmp_path / "m.tflite", ["SIN", "MATRIX_DIAG", "ABS", "ABS"])
    page = visit(["plan", model, "--objective", "latency"])
    caption = page.inner_text("#graph")
    assert "not estimated to save time" in caption and "cut off" not in caption
    assert "would run 2 of these ops elsewhere" in caption
    assert commands(page)[-1] == "tacopt split m.tflite -o m-parts --objective latency"


def test_a_rewrite_shows_its_ops_and_a_blocker_what_it_waits_for(visit, crowded):
    page = visit(crowded)
    before, after = page.locator("#rewrites li > .change ul").all_inner_texts()[:2]
    assert before == "1 x LOG_SOFTMAX" and "1 x EXP" in after
    assert "can rewrite this" in page.text_content("#blocker-2")
    assert "no rewrite" not in page.text_content("#blocker-2")
    page.click("#blocker-2 .advice a")
    assert "MATRIX_DIAG" in page.evaluate("document.activeElement.textContent")
    page.click("#rewrites h3 a")
    assert "EXP" in column(page, 2) and "MATRIX_DIAG" not in column(page, 2)
    page.fill("#search", "needle")
    assert {len(name) for name in column(page, 3)} == {93}


@pytest.mark.parametrize(("width", "scheme"), [(400, "dark"), (720, "light"), (1060, "dark")])
def test_everything_can_be_read(visit, crowded, width, scheme):
    page = visit(crowded, size=(width, 700), scheme=scheme)
    page.evaluate("document.querySelectorAll('details').forEach((it) => (it.open = true))")
    assert page.evaluate(CLIPPED) == []
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.evaluate(FAINT) == []
    paper = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert (int(paper) < 128) == (scheme == "dark")


def test_by_keyboard_there_and_back(visit, plan):
    page = visit(plan, size=(400, 700))
    tab_to(page, "#blockers h3 a")
    first = page.evaluate("scrollY")
    page.keyboard.press("Enter")
    assert column(page, 2) == ["MATRIX_DIAG"]
    tab_to(page, "th button")
    page.keyboard.press("Space")
    page.focus(".skip")
    tab_to(page, "a:has(.box.run)")
    second = page.evaluate("scrollY")
    page.keyboard.press("Enter")
    assert column(page, 2) == ["ABS"] * 10
    assert 0 < first < second < page.evaluate("scrollY")
    page.go_back()
    assert (column(page, 2), page.evaluate("scrollY")) == (["MATRIX_DIAG"], second)
    assert page.get_attribute("th", "aria-sort") == "ascending"
    page.go_back()
    assert (len(column(page, 2)), page.evaluate("scrollY")) == (12, first)
    assert page.evaluate("document.activeElement.textContent") == "1 x MATRIX_DIAG"
    page.go_forward()
    page.reload()
    assert (column(page, 2), page.evaluate("scrollY")) == (["MATRIX_DIAG"], second)


@pytest.mark.parametrize(
    ("kinds", "devices", "headline"),
    [
        (["ABS"], (), "The whole model already runs on the GPU"),
        (["ABS"], ["CPU"], "No accelerator was chosen, so the model runs on the CPU"),
    ],
)
def test_headlines(visit, tmp_path, kinds, devices, headline):
    page = visit(tacopt.plan(chain_file(tmp_path / "m.tflite", kinds), devices=devices))
    assert page.inner_text("h1") == headline
    assert not page.locator("#blockers").count()


@needs_corpus
@pytest.mark.parametrize("name", ["wakeword_okay_nabu_streaming_int8", "yamnet_int8"])
def test_real_models(visit, name):
    plan = tacopt.plan(CORPUS / "models" / f"{name}.tflite")
    page = visit(plan)
    assert page.inner_text("#count").startswith(f"{len(plan.ops)} of")
    assert page.locator("#blockers .entries > li").count() == len(plan.blockers)
    assert page.evaluate(CLIPPED) == []
