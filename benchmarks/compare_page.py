"""How long `aiag show --html` takes on 10,000 debates, against 1,000. Timed; needs Chromium."""

import tempfile
from pathlib import Path

from aiag.report.show import page
from aiag.runs import run
from aiag.runs.compare import score_run
from benchmarks.compare_planted import claims, debates, true
from benchmarks.timing import seconds
from tests.browser import open_page


def measure(folder, count):
    labelled = [{"claim": text, "label": true(text)} for text in claims(count).values()]
    run(debates(0, 0)[3], labelled, folder)
    path = folder / "page.html"
    times = {"write": seconds(lambda: path.write_text(page(folder, score_run(folder)), "utf-8"))}
    with open_page(path) as shown:
        times["open"] = seconds(shown.reload)
        times["search"] = seconds(lambda: shown.fill("#search", "flawed 7"))
    return times, path.stat().st_size


def main():
    with tempfile.TemporaryDirectory() as root:
        (small, _), (large, size) = (measure(Path(root) / str(n), n) for n in (1_000, 10_000))
    print(f"10,000 scripted recursive debates make a page of {size / 1e6:.1f} MB")
    for name, taken in large.items():
        print(f"{name}: {taken:.2f} s, {taken / small[name]:.1f} times that for 1,000")


if __name__ == "__main__":
    main()
