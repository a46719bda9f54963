import pytest


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_context(offline=True).new_page()


@pytest.fixture
def visit(tab):
    """Open a report. Every test also checks that nothing was logged or fetched."""
    events, files = [], []
    listeners = {
        "console": lambda message: events.append(message.text),
        "pageerror": lambda error: events.append(str(error)),
        "request": lambda request: request.url.startswith("data:") or events.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def visit(path, width=1100, *, unfold=True):
        tab.set_viewport_size({"width": width, "height": 700})
        tab.goto(path.as_uri())
        files.append(path.as_uri())
        if unfold:
            tab.evaluate("document.querySelectorAll('.folded').forEach(each => each.open = true)")
        return tab

    yield visit
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert events == files
