import runpy
from pathlib import Path

from parasim.study.config.model import Settings
from parasim.study.plan.planning import Planner

ROOT = Path(__file__).parents[2]


def test_the_gallery_is_a_valid_config_with_a_small_picture_for_each_plot(tmp_path):
    config, pictures = runpy.run_path(ROOT / "scripts/gallery.py")["gallery"]()
    (tmp_path / "c.yaml").write_text(config)
    study = Settings.read([tmp_path / "c.yaml"]).study("gallery")
    assert Planner().series(study)
    assert len(pictures) == len(study.plots) > 3
    assert all(picture.stat().st_size < 40_000 for picture in pictures)
