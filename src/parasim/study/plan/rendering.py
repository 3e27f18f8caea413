"""A point's system and translation config: from a label or a file to a digest, a rendered file and back."""

import json
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from parasim.collectives.grid import Grid
from parasim.collectives.policy import DEFAULT_POLICY
from parasim.errors import InputError, ParaSimError, collected_warnings
from parasim.io.files import read_json
from parasim.io.reads import note_reads, reads_of
from parasim.study import layout
from parasim.study.config.algorithms import DEFAULT_ALGORITHM, is_config_file
from parasim.study.digests import check_unchanged, digest, files_named, settings_digest
from parasim.study.plan.points import SystemRecipe, TranslationRecipe
from parasim.system.cluster.options import Cluster
from parasim.system.loading import load_system
from parasim.system.readers.labels import is_cluster_label, is_family, is_label, system_label
from parasim.system.supersim.loading import load_rendered
from parasim.system.system import System
from parasim.translation.config import Translation, load_translation
from parasim.translation.labels import render_translation


def check_system(text: str) -> str:
    """A label in full; a family or a path as it is."""
    if is_cluster_label(text):
        return cluster_label(Cluster.from_label(text))
    if not is_label(text):
        return text
    return text.strip().lower() if is_family(text) else system_label(text)


def cluster_label(cluster: Cluster, *left_out: str) -> str:
    """Jobs build the cluster from this text, so it must hold every option."""
    if not isinstance(cluster.model_dump(include={"processor"})["processor"], str | None):
        raise InputError("processor: give one of your own under `processors`, or in a cluster's file")
    if not isinstance(cluster.placement, str):
        raise InputError("placement: give a list of positions under `overrides`, or in a file")
    return cluster.describe(cluster.node, "node", *left_out)


def open_system(source: str, overrides: dict[str, Any], ranks: int | None = None) -> System:
    """The system of a file, or of a label under the folder's own template."""
    template = layout.own_or_packaged(layout.SYSTEM_TEMPLATE)
    return load_system(os.path.expanduser(source), overrides, ranks, template)  # noqa: PTH111


def system_key(source: str, system: System) -> str:
    """Equal settings are not enough: `System.with_cores` adds cores unless the user has set them."""
    return digest(settings_digest(system.settings, Path(source).expanduser().parent), system.gains_cores)


def translation_config(source: str, grid: Grid | None) -> Any:
    """ParaGraph's translation config of a file, or of a label under the folder's own template."""
    if is_config_file(source):
        return read_json(Path(source).expanduser())
    if source == DEFAULT_ALGORITHM:
        return {}
    template = layout.own_or_packaged(layout.TRANSLATION_TEMPLATE)
    try:
        return json.loads(render_translation(source, grid, template))
    except json.JSONDecodeError as error:
        raise InputError(f"{template}: what it gives for {source} is not JSON: {error}") from None


def open_translation(source: str, config: Any) -> Translation:
    if is_config_file(source):
        return load_translation(Path(source).expanduser())
    return load_translation(config, source)


def translation_key(source: str, config: Any, grid: Grid | None, on_cluster: bool) -> str:
    with collected_warnings([]):
        own_code = open_translation(source, config).with_defaults(grid, on_cluster=on_cluster).code_digests
    settings = settings_digest(config, Path(source).expanduser().parent)
    return digest(source, settings, repr(grid), on_cluster, own_code)


def system_of(recipe: SystemRecipe, rendered: Path | None = None) -> System:
    """The system as it was planned, from its rendered file if there is one."""
    system = (
        load_rendered(rendered, recipe.overrides)
        if rendered
        else open_system(recipe.source, recipe.overrides)
    )
    _check_key(rendered, recipe, system_key(recipe.source, system))
    return replace(system, name=recipe.source)


def translation_of(recipe: TranslationRecipe, system: SystemRecipe, rendered: Path | None) -> Translation:
    config = _planned_config(recipe, rendered)
    translation = open_translation(recipe.source, config)
    return translation.with_defaults(_grid_of(recipe), system.source, recipe.on_cluster)


def translation_of_job(source: str, system: System) -> Translation:
    """A graph's file may name it, which planning does not open. So its files count as read by the point."""
    config = translation_config(source, system.grid)
    translation = open_translation(source, config)
    policy = [DEFAULT_POLICY] if translation.policies else []
    note_reads(reads_of([layout.TRANSLATION_TEMPLATE, *policy, *files_named(config, Path())]))
    return translation.with_defaults(system.grid, system.name, bool(system.cluster))


def rendered_name(recipe: SystemRecipe | TranslationRecipe) -> str | None:
    """None if there is nothing to render."""
    if not is_label(recipe.source) or recipe.source == DEFAULT_ALGORITHM:
        return None
    return re.sub(r"[^\w-]", "_", recipe.source)[:100] + f".{recipe.key}"


def rendered_text(recipe: SystemRecipe | TranslationRecipe) -> str:
    with collected_warnings([]):  # each point reports them
        values = system_of(recipe).settings if isinstance(recipe, SystemRecipe) else _planned_config(recipe)
    return json.dumps(values, indent=2) + "\n"


def _planned_config(recipe: TranslationRecipe, rendered: Path | None = None) -> Any:
    grid = _grid_of(recipe)
    config = read_json(rendered) if rendered else translation_config(recipe.source, grid)
    _check_key(rendered, recipe, translation_key(recipe.source, config, grid, recipe.on_cluster))
    return config


def _check_key(rendered: Path | None, recipe: SystemRecipe | TranslationRecipe, key: str) -> None:
    if rendered and key != recipe.key:
        raise ParaSimError(f"{rendered} is not as it was generated. Edit the template instead, and run again")
    check_unchanged(recipe.source, recipe.key, key)


def _grid_of(recipe: TranslationRecipe) -> Grid | None:
    return replace(Grid(**recipe.grid), widths=tuple(recipe.grid["widths"])) if recipe.grid else None
