"""How fast the page opens a million samples and answers a choice, beside speedscope."""
import base64
import json
import subprocess
from pathlib import Path

from common import (PMP, ROOT, SCRATCH, figure, finish, heading, target, wall_seconds,
                    write_million_samples)


def make_speedscope_loader(profile: Path) -> Path:
    """The script through which speedscope's own command hands it a file."""
    converted = SCRATCH / "million.speedscope.json"
    subprocess.run([PMP, "collapse", "-q", profile, "-o", converted], check=True)
    loader = SCRATCH / "million.speedscope.js"
    encoded = base64.b64encode(converted.read_bytes()).decode()
    loader.write_text(f'speedscope.loadFileFromBase64("{converted.name}", "{encoded}")')
    figure("speedscope's file", f"{converted.stat().st_size / 1e6:.1f} MB")
    return loader


def main() -> None:
    heading("The page: a million samples over 200 threads, in Chromium")
    profile, page = write_million_samples(SCRATCH / "million.json"), SCRATCH / "million.html"
    seconds = wall_seconds([PMP, "collapse", str(profile), "-o", str(page)])
    figure("the page", f"{page.stat().st_size / 1e6:.1f} MB, converted in {seconds:.2f} s")
    times = json.loads(subprocess.check_output(
        ["node", ROOT / "scripts/bench/page_timer.mjs", page, make_speedscope_loader(profile)]))
    target("open, s", times["open"] / 1000, "<=", 2)
    bound = "" if times["speedscopeOpened"] else "not open after "
    figure("open in speedscope, s", f"{bound}{times['speedscope'] / 1000:.3g}")
    if not bound:
        figure("open, as a share of speedscope's", f"{times['open'] / times['speedscope']:.3g}")
    for view, choices in times["choices"].items():
        for choice, milliseconds in choices.items():
            target(f"{view}: choose {choice}, ms", milliseconds, "<=", 100)
    finish()


if __name__ == "__main__":
    main()
