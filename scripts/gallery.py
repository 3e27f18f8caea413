"""Draw the pictures that the manual shows beside their lines of config: scripts/run python scripts/gallery.py"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).resolve().parents[1]
# The page and the heading under which each study stands.
SECTIONS = {"gallery": ("docs/reports.md", "Gallery"), "my_cluster": ("README.md", "A study of your own")}
SCALE, COLOURS = 0.65, 128  # which keep a picture small


def config_and_pictures(study: str) -> tuple[str, list[Path]]:
    """The config that the section's blocks make together, and the picture of each plot."""
    name, heading = SECTIONS[study]
    page = ROOT / name
    section = page.read_text(encoding="utf-8").partition(f"\n## {heading}\n")[2].split("\n## ")[0]
    blocks = "".join(re.findall(r"```yaml\n(.*?)```", section, re.DOTALL))
    config = "studies:\n" + blocks.removeprefix("studies:\n")
    return config, [page.parent / path for path in re.findall(r"!\[.*?\]\((.*?)\)", section)]


def shrink(figure_path: Path, picture: Path) -> None:
    with Image.open(figure_path) as figure:
        small = figure.convert("RGB").resize([round(SCALE * side) for side in figure.size])
    small.quantize(COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=3).save(picture, optimize=True)


def draw(study: str) -> None:
    config, pictures = config_and_pictures(study)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "study.yaml").write_text(config, encoding="utf-8")
        command = [sys.executable, "-m", "parasim", "run", study, "--configfile", "study.yaml"]
        subprocess.run(command, cwd=folder, check=True)
        for number, picture in enumerate(pictures, start=1):
            shrink(Path(folder, "results", study, f"figure{number}.png"), picture)


if __name__ == "__main__":
    for name in SECTIONS:
        draw(name)
