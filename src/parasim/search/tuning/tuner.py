"""The whole of tuning: from the config's `tune` section to a policy."""

import re
from collections.abc import Mapping
from typing import Any

from parasim.collectives.policy import (
    ANY_SYSTEM,
    POLICY_VERSION,
    TAKING_TURNS,
    VERSION_WITH_NODES,
    CollectivePolicy,
    Policy,
    Rule,
    SystemRules,
)
from parasim.errors import InputError, located, warn
from parasim.io.files import PathLike, check_path
from parasim.search.tuning.candidates import candidate_labels, is_usable
from parasim.search.tuning.curves import Curves
from parasim.search.tuning.learning import learn
from parasim.search.tuning.measured import read_measurements
from parasim.search.tuning.outcome import Tuning
from parasim.search.tuning.simulated import DEFAULT_METRIC, Simulations
from parasim.study.config.model import Config, Settings, TunedCollective, TuneSection
from parasim.study.config.python_values import python_document
from parasim.study.config.tuning_keys import TuningKeys

_RATE = re.compile(r"bw(?![a-z])|bandwidth|throughput|per_s\b|b/s|bps|bound_share", re.IGNORECASE)


def tune(config: Mapping[str, Any] | PathLike | Settings | None = None) -> Tuning:
    """Learn which algorithm is best for each collective, size, rank count and system.

    `config` is a dict of the keys of a config's `tune` section, such as `systems`, `ranks`, `sizes`, `algorithms`,
    `collectives`, `budget` or `table`. It may also be the path of a config, and by default it is
    `config/config.yaml`. Simulated points are stored under `results/.cache/`, so that none runs twice.

    The tuning that it gives has:

    - `rules`: a DataFrame of `collective`, `system`, `from_ranks`, `from_bytes` and `algorithm`. Of the rules
      that fit, the last applies.
    - `table`: a DataFrame of the simulated points, with the columns of `run_study`.
    - `figure()`: a Matplotlib figure of the choice over size and rank count.
    - `write(folder="results/tune")`: writes `policy.json`, the table, the figure, and the rules for Open MPI, UCC
      and NCCL. The algorithm "auto policy=FILE" follows that policy, and plain "auto" the one in `results/tune`.
    """
    settings = _settings_of(config)
    tuning = Tuning(Policy(version=POLICY_VERSION, collectives={}))
    for opcode in _opcodes(settings):
        with located(f"tune: {opcode}"):
            tuning.policy.collectives[opcode] = _tuned(opcode, _keys_of(settings, opcode), tuning)
    if any(each.nodes for curves in tuning.curves.values() for each in curves):
        tuning.policy = tuning.policy.model_copy(update={"version": VERSION_WITH_NODES})
    return tuning


def _settings_of(config: Mapping[str, Any] | PathLike | Settings | None) -> Settings:
    if isinstance(config, Settings):
        return config
    if isinstance(config, Mapping):
        return Settings([Config.from_document(python_document("the dict", {"tune": config}))])
    if config is None:
        return Settings.of_folder()
    check_path("a config that is no dict", config)
    return Settings.read([config])


def _opcodes(settings: Settings) -> list[str]:
    for layer in reversed(settings.layers):
        if layer.tune and layer.tune.collectives:
            return list(layer.tune.collectives)
    keys = _keys_of(settings, "")
    return list(read_measurements(keys.table, keys.metric, False)) if keys.table else ["all-reduce"]


def _keys_of(settings: Settings, opcode: str) -> TunedCollective:
    """As in a study, a later source wins, and within one the more specific key."""
    keys: Any = TunedCollective()
    for layer in settings.layers:
        section = layer.tune or TuneSection()
        keys = keys.updated(layer)
        for part in (section, section.collectives.get(opcode, TunedCollective())):
            given = {
                key: getattr(part, key) for key in part.model_fields_set if key in TuningKeys.model_fields
            }
            keys = keys.updated(part).model_copy(update=given)
    return _with_direction(keys)


def _with_direction(keys: TunedCollective) -> TunedCollective:
    """The wrong direction would give a policy of the worst algorithms, and no sign of it."""
    if keys.higher_is_better and not keys.metric:
        raise InputError(
            "`higher_is_better` needs a `metric`: the default is a time, of which less is better"
        )
    if "higher_is_better" in keys.model_fields_set:
        return keys
    return keys.model_copy(update={"higher_is_better": bool(_RATE.search(keys.metric or ""))})


def _tuned(opcode: str, keys: TunedCollective, tuning: Tuning) -> CollectivePolicy:
    if keys.choice:
        if keys.policy != "static":
            raise InputError(f"`choice` is for `policy: static`, not {keys.policy}")
        (label,) = candidate_labels(opcode, keys.model_copy(update={"algorithms": [keys.choice]}))
        rules = SystemRules.model_validate({"rules": [{"algorithm": label}]})
        return CollectivePolicy(policy="static", systems={ANY_SYSTEM: rules})
    if keys.policy in TAKING_TURNS:
        seed = keys.training_seed if keys.policy == "random" else None
        return CollectivePolicy(policy=keys.policy, algorithms=candidate_labels(opcode, keys), seed=seed)
    if keys.table:
        curves = _from_table(opcode, keys, keys.table)
    else:
        tuning.simulations[opcode] = Simulations(opcode, keys)
        curves = tuning.simulations[opcode].run()
    tuning.curves[opcode] = curves
    systems = {}
    for family, learnt in learn(curves, keys).items():
        members = [each for each in curves if each.family == family]
        systems[family] = _with_what_was_tuned(learnt, opcode, members)
        _warn_of_untried_choices(opcode, systems[family], members)
    metric = keys.metric or ("time" if keys.table else DEFAULT_METRIC)
    return CollectivePolicy(policy=keys.policy, metric=metric, systems=systems)


def _with_what_was_tuned(learnt: list[Rule], opcode: str, members: list[Curves]) -> SystemRules:
    sizes = [round(size) for each in members for size in each.sizes]
    rules = SystemRules(
        tuned_on=list(dict.fromkeys(each.system for each in members)),
        tuned_ranks=sorted({each.ranks for each in members}),
        tuned_bytes=None if opcode == "barrier" else (min(sizes), max(sizes)),
        rules=learnt,
    )
    nodes = [each.nodes for each in sorted(members, key=lambda each: each.ranks) if each.nodes]
    return rules.model_copy(update={"tuned_nodes": nodes}) if nodes else rules


def _from_table(opcode: str, keys: TunedCollective, table: str) -> list[Curves]:
    all_curves = read_measurements(table, keys.metric, keys.higher_is_better).get(opcode)
    if not all_curves:
        raise InputError(f"{table} has no rows for it")
    labels = [label for curves in all_curves for label in curves.costs]
    allowed = candidate_labels(opcode, keys.model_copy(update={"algorithms": labels}))
    if others := sorted(set(labels) - set(allowed)):
        where = f" in {keys.library}" if keys.library else ""
        warn(f"{table}: the rows of {', '.join(others)} are left out, as that is no {opcode}{where}")
    unusable = set()
    for curves in all_curves:
        usable = {label for label in curves.costs if is_usable(label, opcode, curves.ranks, curves.sizes)}
        unusable |= curves.costs.keys() - usable
        curves.costs = {
            label: each for label, each in curves.costs.items() if label in usable and label in allowed
        }
    if unusable:
        warn(
            f"{table}: rows of {', '.join(sorted(unusable))} are left out, as no policy can run that correctly"
        )
    if not any(curves.costs for curves in all_curves):
        raise InputError(f"{table} has no rows to learn from")
    all_curves = [curves for curves in all_curves if curves.costs]
    _warn_of_absent_rivals(table, all_curves)
    return all_curves


def _warn_of_absent_rivals(table: str, all_curves: list[Curves]) -> None:
    partial = {
        label
        for curves in all_curves
        for label, curve in curves.costs.items()
        if (min(curve), max(curve)) != (curves.sizes[0], curves.sizes[-1])
    }
    if partial:
        warn(
            f"{table}: the rows of {', '.join(sorted(partial))} span only some of the sizes. Beyond those, the "
            "others win without that rival"
        )


def _warn_of_untried_choices(opcode: str, rules: SystemRules, members: list[Curves]) -> None:
    """A static policy or a shallow tree carries a winner over to other rank counts."""
    for curves in members:
        chosen = {rules.algorithm(curves.ranks, size) for size in curves.sizes}
        if untried := sorted(chosen - curves.costs.keys()):
            warn(
                f"the policy chooses {', '.join(untried)} for {opcode} on {curves.ranks} ranks of {curves.system}, "
                "where that was no candidate. Tune those ranks apart, or with a deeper tree"
            )
