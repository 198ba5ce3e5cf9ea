"""Describing a stored model to the code that splits, recases and copies for it."""

from preproc.dataset.streams import holds_labels
from preproc.nmt.data.protected_tokens import ProtectedTokens
from preproc.nmt.store.model_folder import ModelFolder
from preproc.portable.profile import LONGEST_INPUT, Profile
from preproc.text.languages import known_language
from preproc.text.sentences import prefixes_of

# In subwords. To cut a clause this short does more harm than a model that never saw its like.
NEVER_CUT = 80


def profile_of(folder: ModelFolder) -> Profile:
    """The profile of a translation model in its current direction."""
    source, target, description = folder.source, folder.target, folder.description
    counts, target_counts = (
        {subword: count for subword, count in side.dictionary.entries if count}
        for side in (source, target)
    )
    protected = source.preprocessing.description.protected
    reads_words = not counts or any(map(str.isalpha, "".join(counts)))
    practised = description.longest_source or LONGEST_INPUT
    longest = max(practised, NEVER_CUT)
    return Profile(
        source_language=known_language(source.name) or source.name,
        target_language=known_language(target.name) or target.name,
        prefixes=prefixes_of(source.name),
        counts=counts,
        target_counts=target_counts,
        patterns=protected.patterns,
        term_patterns=protected.glossaries,
        learned=ProtectedTokens(source).learned if protected else [],
        steering_tags=folder.tags(),
        longest=longest if description.paragraphs else min(longest, LONGEST_INPUT),
        practised=practised,
        reads_paragraphs=description.paragraphs,
        lowercases=source.preprocessing.lowercases(source.name),
        reads_raw_text=source.takes_raw_text,
        is_for_words=reads_words and not holds_labels(target.name),
    )
