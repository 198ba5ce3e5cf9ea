"""Fine-tuning: starting from another model's weights, and freezing some of them."""

from collections.abc import Collection, Mapping

import torch
from torch import Tensor

from preproc.dataset.streams import SOURCE, TARGET
from preproc.errors import PreprocError
from preproc.files.fingerprint import digest_of_file
from preproc.nmt.data.mixed_bin import MixedBin
from preproc.nmt.models.interface import Model
from preproc.nmt.store.model_folder import ModelFolder
from preproc.nmt.store.stored_model import Origin


def origin_of(base: ModelFolder, data: MixedBin) -> Origin:
    """The record of the model to fine-tune. The data's dictionaries must begin with its tokens."""
    names = data.first.names
    in_data = {stream: data.dictionary(name).tokens for stream, name in names.items()}
    known = {stream: dictionary.tokens for stream, dictionary in base.vocabularies.items()}
    for stream, name in names.items():
        if in_data[stream][: len(known[stream])] != known[stream]:
            raise PreprocError(
                f"train.init_from: {data.first.dictionary(name)} does not begin with the ids of "
                f"{base.path}; binarize with the model's dictionaries"
            )
    if base.translates and (in_data[SOURCE] == in_data[TARGET]) != (known[SOURCE] == known[TARGET]):
        raise PreprocError(
            f"train.init_from: {data.folder} and {base.path} must both have a joined dictionary, "
            "or neither"
        )
    base.read_weights()  # refuses damaged weights before the new folder is written
    return Origin(
        weights=digest_of_file(base.require_weights()),
        ids={name: len(known[stream]) for stream, name in names.items()},
    )


def inherit_weights(model: Model, base: ModelFolder) -> None:
    """Load the weights of `base` into `model`, whose embedding tables may have more rows.

    A new row starts as its table's mean, which takes next to no probability from the other ids.
    In a table that only the encoder reads, it starts as <unk>, which is what `base` saw for it.
    """
    weights = base.load_model(torch.device("cpu")).state_dict()
    for name, new in model.state_dict().items():
        old = weights[name]
        if added := len(new) - len(old):
            is_source = name == "source_embedding.weight"
            row = old[model.special_ids(SOURCE).unk] if is_source else old.mean(0)
            weights[name] = torch.cat([old, row.expand(added, -1)])
    model.load_state_dict(weights)


class Freezer:
    """Freezes the parts that `train.freeze` names.

    An embedding table that has grown must still learn its new rows, so it keeps its gradient. Its
    old rows are held by clearing their gradient and restoring them after each update.
    """

    def __init__(self, model: Model, parts: Collection[str], old_ids: Mapping[str, int]) -> None:
        """`old_ids` has the size of each stream's dictionary before fine-tuning.

        The model must have its starting weights already.
        """
        for name in model.stacks.keys() & parts:
            model.stack(name).requires_grad_(False)
        # Each table that is partly frozen, with a copy of its frozen rows, which come first.
        self._tables: list[tuple[Tensor, Tensor]] = []
        tables = model.tables(model.settings, model.vocabularies) if "embeddings" in parts else {}
        for name, stream in tables.items():
            table = model.get_parameter(f"{name}.weight")
            if old_ids[stream] < len(table):
                self._tables.append((table, table.detach()[: old_ids[stream]].clone()))
            else:
                table.requires_grad_(False)

    def clear_gradients(self) -> None:
        for table, rows in self._tables:
            if table.grad is not None:
                table.grad[: len(rows)] = 0

    def restore_rows(self) -> None:
        """Call this after the optimizer's step, as weight decay moves rows without a gradient."""
        for table, rows in self._tables:
            table.detach()[: len(rows)] = rows
