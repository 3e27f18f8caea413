"""Draw the gallery of docs/reports.md from the lines of config that it shows: scripts/run python scripts/gallery.py"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

DOCS = Path(__file__).resolve().parents[1] / "docs"
SCALE, COLOURS = 0.65, 128  # which keep a picture small


def gallery() -> tuple[str, list[Path]]:
    """The config that the section's blocks make together, and the picture of each plot."""
    section = (
        (DOCS / "reports.md").read_text(encoding="utf-8").partition("\n## Gallery\n")[2].split("\n## ")[0]
    )
    config = "".join(re.findall(r"```yaml\n(.*?)```", section, re.DOTALL))
    return config, [DOCS / path for path in re.findall(r"!\[.*?\]\((.*?)\)", section)]


def main() -> None:
    config, pictures = gallery()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "gallery.yaml").write_text(config, encoding="utf-8")
        command = [sys.executable, "-m", "parasim", "run", "gallery", "--configfile", "gallery.yaml"]
        subprocess.run(command, cwd=folder, check=True)
        for number, picture in enumerate(pictures, start=1):
            with Image.open(Path(folder, f"results/gallery/figure{number}.png")) as figure:
                small = figure.convert("RGB").resize([round(SCALE * side) for side in figure.size])
            small.quantize(COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=3).save(picture, optimize=True)


if __name__ == "__main__":
    main()
