"""The names that docs/architecture.md promises to keep, as the installed ParaSim offers them.

Run as a program, this records them in reference/interface.yaml. See the README in that folder.
"""

import inspect
import json
import re
import tempfile
from pathlib import Path

import yaml
from public import command

import parasim

RECORD = Path(__file__).parent / "reference" / "interface.yaml"
CHECKOUT = Path(parasim.__file__).parents[2]
MODULES = (parasim, parasim.workloads, parasim.collectives)


def exported():
    return {
        f"{module.__name__}.{name}": getattr(module, name) for module in MODULES for name in module.__all__
    }


def parameters(function):
    """Such as `0: graph`, `2: algorithm=None` or `seed=1`. The number is the place of a positional one."""
    written = []
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        plain = str(each.replace(annotation=each.empty))
        if each.kind is each.VAR_KEYWORD:
            written.append("**")
        else:
            written.append(plain if each.kind is each.KEYWORD_ONLY else f"{place}: {plain}")
    return written


def signatures():
    return {name: parameters(each) for name, each in exported().items() if inspect.isfunction(each)}


def flags(*words):
    """Of a command and of all below it, from their help."""
    listed = command(*words, "--help").partition("\nOptions:")[2]
    spellings = " ".join(re.findall(r"^  (-\S+(?: \S+)*)", listed, re.M))
    found = {" ".join(["parasim", *words]): re.findall(r"(?<!\S)--?\w[\w-]*", spellings)}
    for name in re.findall(r"^  ([a-z][\w-]*)  ", listed, re.M):
        found |= flags(*words, name)
    return found


def config_keys():
    """By their place in a config. `*` stands for a name of the user's."""
    schema = json.loads((CHECKOUT / "workflow/schemas/config.schema.json").read_text(encoding="utf-8"))
    found = {}

    def visit(node, place):
        if "$ref" in node:
            node = schema["$defs"][node["$ref"].rpartition("/")[2]]
        keys = node.get("properties", {})
        if "kind" in keys:  # a workload has the same keys wherever it stands
            place = f"workloads of kind {keys['kind'].get('const') or keys['kind']['default']}"
        elif "tflops" in keys:
            place = "processors"
        if keys:
            found[place or "top"] = list(keys)
        for key, value in keys.items():
            visit(value, f"{place}/{key}".lstrip("/"))
        if isinstance(node.get("additionalProperties"), dict):
            visit(node["additionalProperties"], f"{place}/*")
        for choice in [*node.get("anyOf", []), *node.get("oneOf", []), *filter(None, [node.get("items")])]:
            visit(choice, place)

    visit(schema, "")
    return found


def json_keys():
    with tempfile.TemporaryDirectory() as folder:
        graph = Path(folder, "graph.pb")
        command("generate", "allreduce", graph, "--ranks", 2, "--size", 1)
        run = [graph, "--system", "ring-2", "--engine", "analytic"]
        arguments = {"inspect": [graph], "simulate": run, "explain": [*run, "--output", folder]}
        return {name: list(json.loads(command(name, *each, "--json"))) for name, each in arguments.items()}


def names():
    config = yaml.safe_load((CHECKOUT / "config/config.yaml").read_text(encoding="utf-8"))
    return {"exported": list(exported()), "studies": list(config["studies"])}


PARTS = {each.__name__: each for each in (names, signatures, flags, config_keys, json_keys)}

if __name__ == "__main__":
    offered = {name: part() for name, part in PARTS.items()}
    text = yaml.safe_dump(offered, sort_keys=False, default_flow_style=None, width=120)
    RECORD.write_text(f"# Written by tests/public_interface.py. See README.md.\n{text}", encoding="utf-8")
