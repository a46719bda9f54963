"""The editor as a browser shows it."""

import re
import threading
from types import SimpleNamespace

import pytest
import scratches
import uvicorn
from bars import write_npz
from playwright.sync_api import expect

import sightword as sw
from sightword.editor.server import application, listening
from sightword.editor.session import Session

PAGE = "layer clues grid=3\n  bright: pixel over all\n  flat: edge 90 over r0c0\n\nhead votes\n"
expect.set_options(timeout=60_000)


@pytest.fixture
def editor(browser, tmp_path):
    """Every test also checks that no script failed, and that nothing foreign was fetched."""
    tab, faults = browser.new_page(viewport={"width": 1300, "height": 900}), []
    tab.on("pageerror", lambda error: faults.append(str(error)))
    tab.on("request", lambda r: re.match(r"data:|http://127\.0\.0\.1", r.url) or faults.append(r))
    tab.on("dialog", lambda dialog: dialog.accept())
    own = SimpleNamespace(tab=tab, spec=tmp_path / "a.sight", port=0)

    def start(text=None, source=None):
        if text:
            own.spec.write_text(text)
        source = source or write_npz(tmp_path / "bars.npz", 150, noise=150)
        socket = listening(own.port)
        own.port = socket.getsockname()[1]
        app = application(Session(own.spec, str(source), {}), own.port, "secret")
        own.server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none"))
        own.thread = threading.Thread(target=own.server.run, args=([socket],))
        own.thread.start()
        tab.goto(f"http://127.0.0.1:{own.port}/secret/")
        expect(tab.locator("#canvas")).to_be_visible()
        return tab

    def stop():
        own.server.should_exit = True
        own.thread.join()

    own.start, own.stop, own.text = start, stop, tab.locator(".cm-content")
    yield own
    tab.close()
    stop()
    assert not faults


def type_after(tab, line, keys):
    tab.locator(".cm-line", has_text=line).click()
    tab.keyboard.press("End")
    tab.keyboard.type(keys)


def drag(tab, *corners):
    box = tab.locator("#canvas").bounding_box()
    for (x, y), press in zip(corners, (tab.mouse.down, tab.mouse.up), strict=True):
        tab.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
        press()


def test_writing_a_new_page(editor):
    tab = editor.start()
    expect(tab.locator(".sentences li")).to_have_count(2)
    expect(tab.locator(".cm-line span", has_text="layer")).to_have_count(1)  # It is coloured.
    type_after(tab, "flat:", "\nslant: egde 60")
    expect(tab.locator("#mistakes")).to_contain_text("edge")
    expect(tab.locator(".cm-error")).to_have_text("egde")
    expect(tab.locator("#stale")).to_be_visible()
    expect(tab.locator("#canvas")).to_be_visible()

    for _ in "egde 60":
        tab.keyboard.press("Backspace")
    tab.keyboard.type("edg")
    expect(tab.locator(".cm-tooltip-autocomplete")).to_contain_text("edge")
    tab.keyboard.type("e 60")
    expect(tab.locator(".sentences li")).to_have_count(3)
    expect(tab.locator("#strength")).to_contain_text("slanted")
    expect(tab.locator("#figures")).to_contain_text("the saved file")

    tab.select_option("#average", label="slanted")
    expect(tab.locator("figcaption").first).to_have_text("The average slanted")
    drag(tab, (0.01, 0.01), (0.99, 0.01))
    expect(editor.text).to_contain_text("edge 60 over r0")
    expect(tab.locator("#mistakes li")).to_have_count(0)
    for name, value in ("top", 1), ("bottom", 2), ("left", 0), ("right", 1):
        tab.fill(f"#placing [name={name}]", str(value))
    tab.keyboard.press("Enter")
    expect(editor.text).to_contain_text("edge 60 over r1-2c0-1")

    tab.click("#fit")
    expect(editor.text).to_contain_text("slanted:")
    tab.click("#undo")
    expect(editor.text).not_to_contain_text("slanted:")
    tab.click("#redo")
    expect(tab.locator("#saved")).to_have_text("not saved")
    tab.keyboard.press("Control+s")
    expect(tab.locator("#saved")).to_have_text("saved")
    assert sw.load_model(editor.spec).classes == ("flat", "slanted", "upright")


def test_wrong_pictures_and_a_suggestion(editor):
    tab = editor.start(PAGE)
    expect(tab.locator(".wrong pre").first).to_contain_text("the wrong answer's lead")
    number = (button := tab.locator(".wrong button").first).get_attribute("data-picture")
    button.click()
    expect(tab.locator("figcaption").first).to_contain_text(f"picture {number} of 150")

    held = []
    tab.route("**/do/job", lambda route: held.append(route))  # Or it might finish too soon.
    tab.click("#suggest")
    expect(tab.locator("#stage")).to_contain_text("search")
    with tab.expect_response("**/do/cancel"):
        tab.click("#cancel")
    tab.unroute("**/do/job")
    expect(tab.locator("#message")).to_contain_text("Cancelled")
    expect(tab.locator("#saved")).to_have_text("saved")

    tab.click("#suggest")
    expect(tab.locator("#message")).to_contain_text("Added: ")
    expect(tab.locator("#figures .better")).to_be_visible()
    tab.click("#undo")
    expect(tab.locator("#saved")).to_have_text("saved")


def test_no_text_is_lost_to_another_editor_or_a_stopped_server(editor):
    tab = editor.start(PAGE)
    editor.spec.write_text(PAGE.replace("edge 90", "edge 60"))
    expect(editor.text).to_contain_text("edge 60")
    type_after(tab, "flat:", "  # mine")
    editor.spec.write_text(PAGE.replace("edge 90", "edge 30"))
    expect(editor.text).to_contain_text("# on disk:   flat: edge 30")
    expect(editor.text).to_contain_text("edge 60 over r0c0  # mine")

    editor.stop()
    expect(tab.locator("#lost")).to_contain_text("does not answer")
    type_after(tab, "bright:", "  # offline")
    editor.start()
    expect(editor.text).to_contain_text("# offline")
    tab.click("#save")
    expect(tab.locator("#saved")).to_have_text("saved")
    assert all(each in editor.spec.read_text() for each in ("mine", "offline", "edge 30"))


def test_marking_for_a_page_that_finds(editor, tmp_path):
    source = scratches.write_marked(tmp_path / "plates", "YOLO", 12)
    tab = editor.start(scratches.PAGE, source)
    tab.click("#fit")
    expect(editor.text).to_contain_text("scratch:")
    tab.click("#next")
    expect(tab.locator("#finds")).to_contain_text("scratch")
    expect(tab.locator(".mark")).to_have_count(1)
    drag(tab, (0.8, 0.8), (0.9, 0.9))
    expect(tab.locator(".mark")).to_have_count(2)
    tab.select_option("#marking [name=kind]", "false")
    drag(tab, (0.1, 0.8), (0.2, 0.9))
    expect(tab.locator(".cleared")).to_have_count(1)
    assert sw.fit_finds(scratches.PAGE, source, marks=tmp_path / "a.marks.json")
    tab.click("#unmark")
    expect(tab.locator(".cleared")).to_have_count(0)
