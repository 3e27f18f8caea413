"""What `parasim.compare` gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from parasim.analysis.compare.runs import Run
from parasim.analysis.compare.table_kinds import RUNS
from parasim.errors import InputError
from parasim.io.files import PathLike, check_path
from parasim.io.overview import as_html, of_frame

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from parasim.analysis.compare.comparison import LogComparison


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Measured and simulated times. `compare` describes what is public."""

    files: Sequence[str]
    # Of logs:
    runs: Sequence[Run] = ()
    simulated: "LogComparison | None" = None
    # Of tables:
    kind: str | None = None
    rows: "pd.DataFrame | None" = None

    @cached_property
    def table(self) -> "pd.DataFrame":
        """The rows of comparison.csv."""
        import pandas as pd

        if self.rows is not None:
            return self.rows
        rows: list[Any] = [run.measured_rows() for run in self.runs]
        if self.simulated:
            rows = [table.to_dict("records") for table in self.simulated.tables]
        return pd.DataFrame(
            [run.columns | row for run, own in zip(self.runs, rows, strict=True) for row in own]
        )

    @cached_property
    def errors(self) -> "pd.DataFrame":
        """The errors of each test of the logs, or of each group of a table's rows."""
        import pandas as pd

        from parasim.analysis.compare import collective_times, training_runs
        from parasim.analysis.compare.comparison import errors_of

        if self.kind:
            return (training_runs if self.kind == RUNS else collective_times).summary(self.table)
        pairs = zip(self.runs, self._of_logs().tables, strict=True)
        return pd.DataFrame([run.columns | errors_of(table) for run, table in pairs])

    @property
    def calibration(self) -> dict[str, Any] | None:
        """The fitted values by name."""
        return self.simulated.fitted.by_name if self.simulated and self.simulated.fitted else None

    def figure(self) -> "Figure":
        """Measured against simulated."""
        from parasim.analysis.compare import drawing, table_drawing

        return table_drawing.draw(self.table) if self.kind else drawing.draw(self._of_logs())

    def write(self, folder: PathLike) -> None:
        """Write comparison.csv, figure1.png and figure1.pdf."""
        from parasim.report.figures.output import FigureFolder
        from parasim.study.results.table import write_csv

        write_csv(self.table, table_in(folder, self.files))
        FigureFolder(Path(folder), "").save("1", self.figure())

    def _of_logs(self) -> "LogComparison":
        if not self.simulated:
            raise InputError("nothing was simulated: give `compare` a system, or a file to calibrate")
        return self.simulated

    def __repr__(self) -> str:
        return f"<Comparison of {', '.join(self.files)}>"

    def _repr_html_(self) -> str:
        is_simulated = self.kind or self.simulated
        return as_html(
            "Errors" if is_simulated else "Measured", [of_frame(self.errors if is_simulated else self.table)]
        )


def table_in(folder: PathLike, inputs: Sequence[str]) -> Path:
    """Where the table goes, which must not be one of those that were read."""
    check_path("the output folder", folder)
    target = Path(folder) / "comparison.csv"
    if target.resolve() in [Path(path).resolve() for path in inputs]:
        raise InputError(f"--output {folder} would overwrite {target}. Name another folder")
    return target
