import runpy
from pathlib import Path

import pytest

from parasim.study.config.model import Settings
from parasim.study.plan.planning import Planner

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("name", ["gallery", "my_cluster"])
def test_the_manuals_study_is_a_valid_config_with_a_small_picture_for_each_plot(tmp_path, name):
    config, pictures = runpy.run_path(ROOT / "scripts/gallery.py")["config_and_pictures"](name)
    (tmp_path / "c.yaml").write_text(config)
    study = Settings.read([tmp_path / "c.yaml"]).study(name)
    assert Planner().series(study)
    assert len(pictures) == len(study.plots) > 0
    assert all(picture.stat().st_size < 40_000 for picture in pictures)
