"""Trados keeps each locked part of a sentence in a unit of its own, which only one code may use."""

import re
from uuid import NAMESPACE_OID, uuid5

from preproc.corpus.formats.reading.memories.xliff_codes import LOCKED
from preproc.filling.xliff.elements import Element, Splice, with_attributes

REFERENCE = re.compile(rf"""(<[\w:]++\s[^<>]*?\bxid=["'])({LOCKED}[^"']*+)""")


class LockedTexts:
    """The units of locked texts, so that a new target gets copies of those that its source uses."""

    def __init__(self) -> None:
        # The start tag and the rest of each unit, by its id.
        self._units: dict[str, tuple[str, str]] = {}

    def store(self, unit: Element) -> None:
        rest = unit.markup.removeprefix(unit.start_tag)
        self._units[unit.attributes["id"]] = unit.start_tag, rest

    def with_copies(self, unit: Element, splices: list[Splice]) -> list[Splice]:
        """The unit's splices, with new references, and with the copies before the unit."""
        sources = [child for child in unit.elements() if child.name != "target"]
        used = {code.attributes.get("xid") for source in sources for code in source.descendants()}
        copies = []

        def to_copy(reference: re.Match[str]) -> str:
            if (id := reference[2]) not in used or id not in self._units:
                return reference[0]
            start_tag, rest = self._units[id]
            if (copy_id := f"{LOCKED}{uuid5(NAMESPACE_OID, id)}") not in self._units:
                copies.append(with_attributes(start_tag, {"id": copy_id}) + rest + unit.indent)
                self._units[copy_id] = start_tag, rest
            return reference[1] + copy_id

        splices = [splice._replace(text=REFERENCE.sub(to_copy, splice.text)) for splice in splices]
        return [Splice(unit.start, unit.start, "".join(copies)), *splices]

    def __bool__(self) -> bool:
        return bool(self._units)


def holds_locked_text(unit: Element) -> bool:
    return unit.attributes.get("id", "").startswith(LOCKED)
