"""Users' own algorithms: a function in a file, in a module, or behind an entry point."""

import functools
import hashlib
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module, invalidate_caches
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar

from parasim.collectives.algorithm import Algorithm
from parasim.collectives.schedule import Schedule
from parasim.errors import InputError, located, unknown
from parasim.graph.ir import COLLECTIVE_OPCODES

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

ENTRY_POINT_GROUP = "parasim.algorithms"
_REFERENCE = re.compile(r"(.+\.py|[\w.]+):(\w+)", re.IGNORECASE)
Function = TypeVar("Function", bound=Callable[..., Any])

# By path: the file as a module, and the digest of it and of the neighbours that it imported.
_loaded: dict[Path, tuple[ModuleType, list[Path], str]] = {}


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
        function, digest = _function_of(source, folder) if isinstance(source, str) else (source, None)
        if not _takes_a_schedule(function):
            raise InputError(
                "an algorithm is a plain function (no `yield`) whose first parameter is the schedule"
            )
    file = getattr(getattr(inspect.unwrap(function), "__code__", None), "co_filename", "")

    @functools.wraps(function)
    def build(schedule: Schedule, **options: Any) -> None:
        with _reported(file):
            function(schedule, **options)

    opcodes = getattr(function, "opcodes", (opcode or "all-reduce",))
    return Algorithm(name, opcodes, build, code_digest=digest or _digest([Path(file)]))


def _takes_a_schedule(function: Any) -> bool:
    if inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function):
        return False
    try:
        return bool(inspect.signature(function).bind_partial(None).arguments)
    except (TypeError, ValueError):
        return False


def _function_of(reference: str, folder: Path) -> tuple[Any, str | None]:
    if not is_reference(reference):
        with _reported(""):
            return registered()[reference].load(), None
    place, _, name = reference.rpartition(":")
    is_file = place.lower().endswith(".py")
    path = folder / (Path(place).expanduser() if is_file else Path(place.replace(".", "/") + ".py"))
    digest = None
    if is_file or (path.is_file() and not path.with_name("__init__.py").exists()):
        module, digest = _run_file(path.resolve())
    else:
        with _reported(""), _importing_from(folder):
            module = import_module(place)
    if not hasattr(module, name):
        defined = [
            key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__
        ]
        raise unknown("function", name, defined)
    return getattr(module, name), digest


def _run_file(path: Path) -> tuple[ModuleType, str]:
    """The file as it is now. Python's own caches would give the version from before an edit."""
    if path not in _loaded or _digest(_loaded[path][1]) != _loaded[path][2]:
        try:
            code = path.read_bytes()
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        module = ModuleType(f"_parasim_own_{path.stem}")
        module.__file__, sys.modules[module.__name__] = str(path), module
        known = set(sys.modules)
        try:
            with _reported(str(path)), _importing_from(path.parent):
                exec(compile(code, path, "exec", dont_inherit=True), vars(module))
        finally:
            files = [path, *_forget_neighbours(sys.modules.keys() - known, path.parent)]
        _loaded[path] = module, files, _digest(files)
    return _loaded[path][0], _loaded[path][2]


def _forget_neighbours(imported: set[str], folder: Path) -> list[Path]:
    """Drop the modules that came from `folder`, so that they are read again. Returns their files."""
    files = []
    for name in sorted(imported):
        file, home = Path(getattr(sys.modules[name], "__file__", None) or ""), folder / name.partition(".")[0]
        if file == home.with_suffix(".py") or file.is_relative_to(home):
            files.append(file)
            del sys.modules[name]
    return files


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    entry, writes_none = str(folder.resolve()), sys.dont_write_bytecode
    sys.path.append(entry)
    sys.dont_write_bytecode = True
    invalidate_caches()
    try:
        yield
    finally:
        sys.dont_write_bytecode = writes_none
        sys.path.remove(entry)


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
    digest = hashlib.sha256()
    for file in files:
        with suppress(OSError):  # a function typed at a prompt has no file
            digest.update(file.read_bytes())
    return digest.hexdigest()
