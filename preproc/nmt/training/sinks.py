"""Where metrics go: always to CSV, and on request to TensorBoard and Weights & Biases."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from preproc.errors import import_extra
from preproc.files.fingerprint import digest_of
from preproc.files.stored.folder import MODEL, Folder
from preproc.messages import warn
from preproc.nmt.store.metrics import CsvTables, Row


def scalars(table: str, rows: Sequence[Row]) -> dict[str, float]:
    """The numbers in some rows, as TABLE/COLUMN or, where rows have names, TABLE/NAME/COLUMN."""
    return {
        "/".join([table, *([str(row["name"])] if "name" in row else []), column]): value
        for row in rows
        for column, value in row.items()
        if not isinstance(value, str)
    }


class TensorBoard:
    """Writes to tensorboard/ in the model folder. Events after `step` are hidden, for a resume."""

    def __init__(self, folder: Path, step: int) -> None:
        import_extra("tensorboard", "tensorboard")
        from torch.utils.tensorboard import SummaryWriter

        self._writer = SummaryWriter(str(folder / "tensorboard"), purge_step=step + 1)

    def write(self, table: str, step: int, rows: Sequence[Row]) -> None:
        for name, value in scalars(table, rows).items():
            self._writer.add_scalar(name, value, step)

    def close(self) -> None:
        self._writer.close()


class WeightsAndBiases:
    """Logs to wandb. Its WANDB_* variables set the project, the account and offline mode."""

    def __init__(self, folder: Path, step: int) -> None:
        wandb = import_extra("wandb", "wandb")
        # The id stays with the folder, so that a resumed run continues its curves.
        id_file = Folder(folder, MODEL).log("wandb-id.txt", header=rb"[0-9a-f]{12}\s*\Z")
        if step == 0 or not id_file.exists():
            id_file.write_text(digest_of(str(folder.resolve()), folder.stat().st_ctime_ns)[:12])
        self._run = wandb.init(
            id=id_file.read_text().strip(),
            resume="allow",
            # Outside the model folder, which may be published: wandb's files hold local paths.
            dir=folder.absolute().parent,
            settings=wandb.Settings(console="off", silent=True, login_timeout=30),
        )
        # wandb's step counter cannot go back to a checkpoint, so our `step` is the x axis.
        self._run.define_metric("*", step_metric="step")

    def write(self, table: str, step: int, rows: Sequence[Row]) -> None:
        if numbers := scalars(table, rows):
            self._run.log({"step": step, **numbers})

    def close(self) -> None:
        self._run.finish()


# The sinks that `train.sinks` may name. Each takes the model folder and the last update done.
EXTRA_SINKS: dict[str, type[TensorBoard | WeightsAndBiases]] = {
    "tensorboard": TensorBoard,
    "wandb": WeightsAndBiases,
}


class Sinks:
    """Writes to every sink. One that fails is reported once, and never stops the run."""

    def __init__(self) -> None:
        self._sinks: dict[str, CsvTables | TensorBoard | WeightsAndBiases] = {}
        self._reported: set[str] = set()

    def open(self, folder: Path, step: int, extras: Sequence[str]) -> None:
        """Open the CSV tables and the sinks named in `extras`, for a run that is at `step`."""
        for name in dict.fromkeys(["csv", *extras]):
            with self._guarded(name):
                self._sinks[name] = (
                    CsvTables(folder) if name == "csv" else EXTRA_SINKS[name](folder, step)
                )

    def write(self, table: str, step: int, rows: Sequence[Row]) -> None:
        for name, sink in self._sinks.items():
            with self._guarded(name):
                sink.write(table, step, rows)

    def close(self) -> None:
        for name, sink in self._sinks.items():
            with self._guarded(name):
                sink.close()

    @contextmanager
    def _guarded(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if name not in self._reported:
                self._reported.add(name)
                warn(f"logging to {name} failed, and training goes on: {error}")
