"""What `parasim.tune` gives: a policy, its table, its figure and its exports."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from parasim.collectives.policy import ANY_SYSTEM, DEFAULT_POLICY, Policy
from parasim.io.files import PathLike, check_path, write_file
from parasim.io.overview import as_html, of_frame
from parasim.search.tuning.curves import Curves
from parasim.search.tuning.exports import Export, export_policy
from parasim.search.tuning.libraries import LIBRARIES
from parasim.search.tuning.simulated import Simulations
from parasim.study.results import seals

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

DEFAULT_FOLDER = str(Path(DEFAULT_POLICY).parent)


@dataclass(repr=False)
class Tuning:
    """A learnt policy. `tune` describes what is public."""

    policy: Policy
    curves: dict[str, list[Curves]] = field(default_factory=dict)  # these two by opcode
    simulations: dict[str, Simulations] = field(default_factory=dict)

    @property
    def rules(self) -> "pd.DataFrame":
        """The policy as a table. A policy that takes turns has one row, which lists its algorithms."""
        import pandas as pd

        rows: list[tuple[Any, ...]] = []
        for opcode, collective in self.policy.collectives.items():
            if collective.algorithms:
                rows.append(
                    (opcode, ANY_SYSTEM, 1, 0, f"{collective.policy}: {', '.join(collective.algorithms)}")
                )
            for system, own in collective.systems.items():
                rows += [
                    (opcode, system, each.from_ranks, each.from_bytes, each.algorithm) for each in own.rules
                ]
        return pd.DataFrame(rows, columns=["collective", "system", "from_ranks", "from_bytes", "algorithm"])

    @property
    def table(self) -> "pd.DataFrame":
        """The rows of results.csv."""
        import pandas as pd

        from parasim.study.results.table import FIRST_COLUMNS

        table = pd.DataFrame([row for each in self.simulations.values() for row in each.rows])
        return table.reindex(columns=list(dict.fromkeys([*FIRST_COLUMNS, *table.columns])))

    def figure(self) -> "Figure":
        """The choice over size and rank count."""
        from parasim.search.tuning.figure import draw_winners

        return draw_winners(self.policy, self.curves)

    def write(self, folder: PathLike = DEFAULT_FOLDER) -> None:
        """Write policy.json, results.csv, the figure and the exports."""
        check_path("folder", folder)
        write_results(self, Path(folder))

    def __repr__(self) -> str:
        return f"<Tuning of {', '.join(self.policy.collectives)}>"

    def _repr_html_(self) -> str:
        return as_html("The policy's rules", [of_frame(self.rules)])


def write_results(tuning: Tuning, folder: Path) -> dict[Path, Export]:
    """Returns the exports by their paths. With several systems, each has a folder of them."""
    from parasim.report.figures.output import FigureFolder
    from parasim.study.results.table import write_csv

    policy, exports = tuning.policy, {}
    write_file(folder / "policy.json", policy.text())
    write_csv(tuning.table, folder / "results.csv")
    systems = [name for name in policy.systems if name != ANY_SYSTEM]
    for name, library in LIBRARIES.items():
        for system in systems or [ANY_SYSTEM]:
            own = re.sub(r"[^\w-]", "_", system) if len(systems) > 1 else ""
            exports[folder / "exports" / own / library.file] = export_policy(policy, name, system)
    earlier = {path for library in LIBRARIES.values() for path in folder.glob(f"exports/**/{library.file}")}
    for path in sorted(earlier - exports.keys()):
        seals.discard(path)
    for path, export in exports.items():
        write_file(path, export.text)
    for path in (folder / "results.csv", *exports):
        seals.seal(path)
    FigureFolder(folder, "").save("1", tuning.figure())
    return exports
