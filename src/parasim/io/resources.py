"""The files that come with ParaSim: the workflow, its templates and examples."""

import json
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from parasim.errors import InputError
from parasim.io.files import read_text

if TYPE_CHECKING:
    from jinja2 import Template

_PACKAGE = Path(__file__).parents[1]
_ROOT = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parents[1]
MEASURED_COLLECTIVES = _PACKAGE / "analysis/compare/measured/collectives.csv"
MEASURED_STEPS = _PACKAGE / "analysis/compare/measured/training_steps.csv"


@cache
def packaged(relative: str) -> Path:
    """A file by its path in the repository. A wheel holds those files under `parasim/data`."""
    return _ROOT / relative


@cache
def _packaged_text(relative: str) -> str:
    return read_text(packaged(relative))


def render_template(own: Path | None, relative: str, **variables: object) -> str:
    """The user's own template, or else the packaged one."""
    import jinja2

    path = own or packaged(relative)
    try:
        return _rendered(read_text(own) if own else _packaged_text(relative), json.dumps(variables))
    except jinja2.TemplateSyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.message}") from None
    except (jinja2.TemplateError, TypeError) as error:
        raise InputError(f"{path}: {error}. The variables are: {', '.join(variables)}") from None


@lru_cache(maxsize=16)
def _rendered(source: str, variables_json: str) -> str:
    return _compiled(source).render(json.loads(variables_json))


@lru_cache(maxsize=16)
def _compiled(source: str) -> "Template":
    import jinja2

    return jinja2.Template(source, undefined=jinja2.StrictUndefined, keep_trailing_newline=True)
