"""How soon the editor answers a key, and how long a whole vocabulary takes to rank.

    python benchmarks/editing.py

The score is also given as a share of one `sightword score` of the same spec. Run it on an idle
machine. Needs the `dev` extra and Chromium.
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

import sightword as sw

DATA = "--data", "fashion-mnist", "--train", "3000"
EDITS = 9
WATCH = """() => {
  window.times = {};
  const start = () => (times = { key: performance.now() });
  addEventListener("keydown", start, { once: true, capture: true });
  for (const id of ["look", "figures"]) {
    const observer = new MutationObserver(() => {
      observer.disconnect();
      requestAnimationFrame(() => (times[id] = performance.now() - times.key));
    });
    observer.observe(document.getElementById(id), { childList: true });
  }
}"""


def edited(tab: Page, line: str, digit: int) -> tuple[float, float]:
    """Seconds from a key that changes a sentence's last digit to its map, and to its score."""
    tab.locator(".cm-line", has_text=line).click()
    tab.keyboard.press("End")
    tab.keyboard.press("Shift+ArrowLeft")
    tab.wait_for_timeout(1000)
    tab.evaluate(WATCH)
    tab.keyboard.press(str(digit))
    times = tab.wait_for_function("times.figures && times").json_value()
    return times["look"] / 1000, times["figures"] / 1000


def measure(tab: Page, name: str, sentence: str, folder: Path) -> str:
    text = sw.read_spec(name).to_spec().replace("\n\nhead", f"\n  {sentence}\n\nhead")
    (spec := folder / "a.sight").write_text(text, "utf-8")
    command = sys.executable, "-m", "sightword"
    started = time.perf_counter()
    subprocess.run([*command, "score", spec, *DATA, "--split", "validation"], capture_output=True)
    scoring = time.perf_counter() - started
    editing = [*command, "edit", spec, *DATA, "--no-browser", "--port", "0"]
    with subprocess.Popen(editing, stdout=subprocess.PIPE, text=True) as editor:
        assert editor.stdout
        try:
            tab.goto(editor.stdout.readline())
            tab.wait_for_selector(".figure")
            # Each digit makes a sentence that has not been measured before.
            times = [edited(tab, "trial:", digit) for digit in range(1, EDITS + 1)]
        finally:
            editor.terminate()
    cells = [f"{statistics.median(own):.2f} ({max(own):.2f})" for own in zip(*times, strict=True)]
    share = statistics.median(each[1] for each in times) / scoring
    return f"| `{name}` | {' | '.join(cells)} | {scoring:.1f} | {share:.2f} |"


def main() -> None:
    print("| Spec | Map, s (worst) | Score, s (worst) | `sightword score`, s | Share |")
    print("|---|--:|--:|--:|--:|")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, sentence in (
            ("best/page-20", "trial: edge 30 and edge 150 at 1,0 over r0-1c2-4 gamma=1.0"),
            ("full", "trial: edge 30 and edge 150 at 1,0 gamma=1.0"),
        ):
            tab = browser.new_page(viewport={"width": 1400, "height": 2000}, bypass_csp=True)
            print(measure(tab, name, sentence, Path(folder)), flush=True)
    data, triples = sw.load_data("fashion-mnist", train=20_000), sw.vocabulary(order=3)
    started = time.perf_counter()
    ranked = triples.rank(data)
    seconds, whole = time.perf_counter() - started, ranked["images"] == ranked["images"].max()
    print(f"\n{len(ranked):,} triples on 20,000 garments: {seconds:.0f} s; {whole.sum():,} on all")


if __name__ == "__main__":
    main()
