"""NCCL's variables in a line of a log, by their names without NCCL_."""

import re

_LONGEST_LINE = 20_000
_ASSIGNED = r"""NCCL_(\w+)=("[^"]*"|'[^']*'|\S*)"""
_EXPORTED = re.compile(rf"[$+\s]*(?:export\s+|declare -x\s+)?{_ASSIGNED}\s*(?:#.*)?")
_IN_COMMAND = re.compile(rf"""(?<![^\s,="']){_ASSIGNED}""")
_LAUNCH = re.compile(r"_perf|\b(?:mpirun|mpiexec|srun)\b|(?<!\S)-x\s")
_REPORTED = re.compile(r"NCCL INFO NCCL_(\w+) set by environment to (\S*[^\s.])")


def exported(line: str) -> dict[str, str]:
    """From a line that only sets one, as a shell's trace or `env` prints it."""
    found = _EXPORTED.fullmatch(line)
    return {found[1]: _unquoted(found[2])} if found else {}


def on_command_line(line: str) -> dict[str, str]:
    if line.startswith("#") or not _LAUNCH.search(line):
        return {}
    return {name: _unquoted(value) for name, value in _IN_COMMAND.findall(line)}


def reported(line: str) -> dict[str, str]:
    """From NCCL's own messages, under NCCL_DEBUG=INFO."""
    if "NCCL INFO NVLS multicast support is not available" in line:
        return {"NVLS_ENABLE": "0"}
    return dict(_REPORTED.findall(line[:_LONGEST_LINE]))


def _unquoted(value: str) -> str:
    return value.strip("\"'; ")
