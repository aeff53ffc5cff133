"""The web page, in headless Chromium. WEFT_SCREENSHOTS names a folder for pictures of it."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from served import PATIENCE

expect.set_options(timeout=1000 * PATIENCE)
DROP = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  const event = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
  document.getElementById("source").dispatchEvent(event);
}"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        only_here = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(
            executable_path=chromium, args=[only_here, "--no-proxy-server"]
        )


@pytest.fixture
def visit(browser):
    """Opens a server's page, which must raise no error and load nothing from elsewhere."""
    faults, pages = [], []

    def open_page(server, **options):
        page = browser.new_page(**options)
        pages.append(page)
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda own: server.url not in own.url and faults.append(own.url))
        page.goto(server.url)
        expect(page.locator("#target-language option").first).to_be_attached()
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []


def shows(page, text):
    expect(page.locator("#target > div:not(.stale)")).to_have_text(text.split("\n"))


def photograph(page, name):
    if folder := os.environ.get("WEFT_SCREENSHOTS"):
        page.screenshot(path=Path(folder, name), full_page=True)


def point_at(page, word):
    page.evaluate("scrollTo(0, 0)")
    box = page.locator("#mirror span", has_text=word).first.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def test_it_translates_as_one_types_and_sends_only_what_has_changed(visit, server):
    page = visit(server)
    page.select_option("#source-language", "en")
    page.locator("#source").press_sequentially("nine hundred\n\nseven")
    shows(page, server.translate("nine hundred\n\nseven"))
    with page.expect_request("**/translate") as sent:
        page.locator("#source").press("y")
    assert sent.value.post_data_json["q"] == ["seveny"]
    shows(page, german := server.translate("nine hundred\n\nseveny"))

    page.click("#swap")
    expect(page.locator("#source")).to_have_value(german)
    shows(page, server.translate(german, "de", "en"))
    page.fill("#source", "")
    shows(page, "")


def test_it_detects_the_language_and_explains_a_refusal(visit, server):
    page = visit(server)
    page.fill("#source", "The children are playing in the garden.")
    expect(page.locator("#source-language option:checked")).to_have_text("English, detected")
    page.fill(
        "#source", "Los niños están jugando en el jardín mientras su madre lee un libro largo."
    )
    expect(page.get_by_role("alert")).to_contain_text("Spanish")
    expect(page.locator("#source-language option:checked")).to_have_text("Detect the language")
    page.fill("#source", "42")
    shows(page, "42")
    expect(page.locator("#error")).to_be_hidden()


def test_it_works_with_the_keyboard_alone(visit, server):
    page = visit(server)
    expect(page.locator("#source")).to_be_focused()
    page.keyboard.type("nine Acme")
    for key in ["Shift+Tab"] * 3:
        if not page.locator("#source-language:focus").count():
            page.keyboard.press(key)
    page.keyboard.type("Fr")
    while not page.locator("summary:focus").count():
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.type("Acme = A=B")
    shows(page, server.translate("nine Acme", "fr", glossary={"Acme": "A=B"}))
    page.focus("#source")
    page.keyboard.press("End")
    expect(page.locator("#mirror .lit")).to_have_text(["Acme"])
    assert "A=B" in "".join(page.locator("#target .lit").all_inner_texts())


def test_text_stays_text(visit, server):
    page = visit(server)
    markup = "<img src=x onerror=alert(1)> <b>nine</b> &amp; </textarea><script>alert(1)</script>"
    page.select_option("#source-language", "en")
    page.fill("#source", markup)
    shows(page, server.translate(markup))
    page.evaluate(DROP, ["<img src=x>.pdf", ""])
    expect(page.locator("#documents")).to_contain_text("the name '<img src=x>.pdf' ends in")
    assert page.locator("main img, main b, main script").count() == 0


def test_each_line_has_its_own_direction(visit, server):
    page = visit(server)
    page.select_option("#source-language", "en")
    page.fill("#source", "مرحبا\nnine")
    shows(page, server.translate("مرحبا\nnine"))
    for pane in ["#mirror", "#target"]:
        for line, direction in zip(
            page.locator(f"{pane} > div").all(), ["rtl", "ltr"], strict=True
        ):
            expect(line).to_have_css("direction", direction)


def test_a_dropped_document_can_be_saved(visit, server, program):
    page = visit(server)
    page.select_option("#source-language", "en")
    page.fill("#source", "1\n" * 100)
    page.evaluate("scrollTo(0, 0)")
    page.evaluate(DROP, ["größe's.md", "# nine *hundred*\n"])
    expect(page.locator("#documents a")).to_be_in_viewport()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download größe's.de.md").click()
    assert download.value.path().read_text() == program(
        "# nine *hundred*\n", "--format", "markdown"
    )


def test_it_asks_for_a_key_and_marks_warnings(visit, serve):
    server = serve("-m", "en-de=model.npz", "--api-key", "sesame", "--max-output-length", 3)
    page = visit(server)
    long = "Nine hundred ninety-nine thousand nine hundred ninety-nine."
    page.fill("#source", f"🎉 cafe\u0301\t42\t{long}")
    expect(page.get_by_role("alert")).to_contain_text("API key")
    page.fill("#key", "sesame")
    expect(page.locator("#warnings")).to_contain_text("Line 1: the translation is cut short")
    marked = "".join(page.locator("#mirror .doubtful").all_text_contents())
    assert marked.endswith(long) and "42" not in marked
    assert page.locator("#target .doubtful").count() > 0


@pytest.mark.parametrize(("name", "width"), [("page.png", 1100), ("phone.png", 360)])
def test_matching_words_light_up_at_any_width(visit, t5_server, name, width):
    page = visit(t5_server, viewport={"width": width, "height": 400}, device_scale_factor=1.5)
    page.click("summary")
    page.fill("#glossary", "shopping cart = Warenkorb")
    text = (
        "The new library opens on Monday. Mr Dvořák will give a short speech at 10:30.\n\n"
        "Put the books in your shopping cart, or write to help@example.org."
    )
    page.fill("#source", text)
    shows(page, t5_server.translate(text, glossary={"shopping cart": "Warenkorb"}))
    page.locator("#target span", has_text="Bücher").hover()
    expect(page.locator("#mirror .lit")).to_have_text(["books"])
    point_at(page, "library")
    expect(page.locator("#target .lit")).to_have_text(["Bibliothek"])
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    source = page.locator("#source")
    assert source.evaluate("own => own.scrollHeight <= own.clientHeight + 1")
    photograph(page, name)
