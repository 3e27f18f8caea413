"""Users' own algorithms: a function in a file, in a module, or behind an entry point."""

import functools
import hashlib
import inspect
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module, invalidate_caches
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from parasim.collectives.algorithm import Algorithm
from parasim.collectives.schedule import Schedule
from parasim.collectives.user_code import UserCode
from parasim.errors import InputError, located, unknown
from parasim.graph.ir import COLLECTIVE_OPCODES
from parasim.io.reads import fingerprint

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

ENTRY_POINT_GROUP = "parasim.algorithms"
_REFERENCE = re.compile(r"(.+\.py|[\w.]+):(\w+)", re.IGNORECASE)
Function = TypeVar("Function", bound=Callable[..., Any])


class _Loaded(NamedTuple):
    module: ModuleType
    code: UserCode
    files: list[Path]  # its own, and those of the neighbours that it imports at the top


_loaded: dict[tuple[Path, str], _Loaded] = {}  # by folder, and by the name of the file or the module


def implements(*opcodes: str) -> Callable[[Function], Function]:
    """Declare which collectives a function performs. Without it, a label means its all-reduce."""
    for opcode in opcodes or [None]:
        if not isinstance(opcode, str) or opcode not in COLLECTIVE_OPCODES:
            raise unknown("collective", opcode, sorted(COLLECTIVE_OPCODES))

    def declare(function: Function) -> Function:
        function.opcodes = opcodes  # type: ignore[attr-defined]
        return function

    return declare


def is_reference(name: str) -> bool:
    """Whether this has the form `file.py:function` or `module:function`."""
    return bool(_REFERENCE.fullmatch(name.strip()))


def names_python(name: str) -> bool:
    """A reference, or a file that lacks only its function."""
    return is_reference(name) or name.strip().lower().endswith(".py")


@functools.cache
def registered() -> dict[str, "EntryPoint"]:
    from importlib.metadata import entry_points

    return {each.name.lower(): each for each in entry_points(group=ENTRY_POINT_GROUP)}


def own_algorithm(source: str | Callable[..., Any], opcode: str | None, folder: Path) -> Algorithm:
    """From a function, a reference, or an entry point's name. Relative paths start at `folder`."""
    name = source if isinstance(source, str) else getattr(source, "__name__", "own algorithm")
    with located(name):
        function, loaded = _function_of(source, folder) if isinstance(source, str) else (source, None)
        if not _takes_a_schedule(function):
            raise InputError(
                "an algorithm is a plain function (no `yield`) whose first parameter is the schedule"
            )
    file = getattr(getattr(inspect.unwrap(function), "__code__", None), "co_filename", "")

    @functools.wraps(function)
    def build(schedule: Schedule, **options: Any) -> None:
        with _reported(file), loaded.code.running() if loaded else nullcontext():
            function(schedule, **options)

    opcodes = getattr(function, "opcodes", (opcode or "all-reduce",))
    return Algorithm(name, opcodes, build, code_digest=_digest(loaded.files if loaded else [Path(file)]))


def _takes_a_schedule(function: Any) -> bool:
    if inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function):
        return False
    try:
        return bool(inspect.signature(function).bind_partial(None).arguments)
    except (TypeError, ValueError):
        return False


def _function_of(reference: str, folder: Path) -> tuple[Any, _Loaded]:
    if not is_reference(reference):
        entry = registered()[reference]
        loaded = _load(folder, entry.module)
        with _reported(""), loaded.code.running():
            return entry.load(), loaded
    place, _, name = reference.rpartition(":")
    is_file = place.lower().endswith(".py")
    path = folder / (Path(place).expanduser() if is_file else Path(place.replace(".", "/") + ".py"))
    if is_file or (path.is_file() and not path.with_name("__init__.py").exists()):
        loaded = _load(path.resolve().parent, path.resolve().name, is_file=True)
    else:
        loaded = _load(folder, place)
    module = loaded.module
    if not hasattr(module, name):
        defined = [
            key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__
        ]
        raise unknown("function", name, defined)
    return getattr(module, name), loaded


def _load(folder: Path, name: str, is_file: bool = False) -> _Loaded:
    """The code as it is now. Python's own caches would give the version from before an edit."""
    key = folder.resolve(), name
    known = _loaded.get(key)
    # A module that the caller has imported meanwhile is the one that it means.
    if known and known.code.is_unchanged() and sys.modules.get(name, known.module) is known.module:
        known.code.note_reads()
        return known
    code = UserCode(folder, package="" if is_file else name)
    invalidate_caches()
    with _reported(str(folder / name) if is_file else ""), code.running():
        module = _run_file(folder / name) if is_file else import_module(name)
    _loaded[key] = _Loaded(module, code, [Path(getattr(module, "__file__", None) or ""), *code.neighbours()])
    return _loaded[key]


def _run_file(path: Path) -> ModuleType:
    try:
        source = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    module = ModuleType(f"_parasim_own_{path.stem}")
    sys.modules[module.__name__] = module  # where dataclasses look for it
    module.__file__ = str(path)
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module


@contextmanager
def _reported(file: str) -> Iterator[None]:
    """Turn a failure of the user's code into an InputError that gives the last line run in `file`."""
    try:
        yield
    except SyntaxError as error:
        raise InputError(f"{error.filename}, line {error.lineno}: SyntaxError: {error.msg}") from None
    except (Exception, SystemExit) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
        place = f"{file}, line {frames[-1].lineno}: " if frames else ""
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        raise InputError(f"{place}{kind}{error}") from error


def _digest(files: Iterable[Path]) -> str:
    """With their places, as code finds its data from there. A function typed at a prompt has no file."""
    found = [(os.path.relpath(file), fingerprint(file)) for file in files if file.is_file()]
    return hashlib.sha256(ascii(found).encode()).hexdigest()
