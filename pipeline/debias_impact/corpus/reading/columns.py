"""Finding the columns that a command asks for among those that a file has.

A *header* is a file's row of column names, as typed: some may be blank or repeated.
`distinct_names` numbers those, so that each column has a name of its own. A column that was asked
for is read under the name that the command used. Any other is read as OTHER + its distinct name.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from debias_impact.errors import InputError

OTHER = "\x00other "  # with a NUL, so that it cannot clash with a name that a user types


def name_key(name: str) -> str:
    """A name's normal form, which is the same for `Text Pair`, `text-pair ` and `text_pair`."""
    folded = unicodedata.normalize("NFKC", name).casefold().strip()
    return re.sub(r"[\s_]+|(?<=[^\W\d_])-(?=[^\W\d_])", "_", folded)


def distinct_names(header: Sequence[str]) -> list[str]:
    """A name for each column up to the last named one. Blank and repeated names get a number."""
    width = max((place + 1 for place, name in enumerate(header) if name.strip()), default=0)
    names: dict[str, str] = {}
    for number, typed in enumerate(header[:width], 1):
        name = typed.strip()
        while not name or name_key(name) in names:
            name = f"{name or 'column'} {number}"
        names[name_key(name)] = name
    return list(names.values())


def listing(values: Iterable[object], most: int = 12) -> str:
    """Values from a file, for a message: quoted, cut short, and with control codes escaped."""
    texts = list(map(str, values))
    shown = [repr(text if len(text) <= 40 else f"{text[:40]}...") for text in texts[:most]]
    return ", ".join(shown) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


@dataclass(frozen=True)
class Columns:
    """The columns to read. Names match whatever their case and spacing."""

    required: Sequence[str]  # they show which row is the header; with none, that is guessed
    optional: Sequence[str] = ()
    prefix: str | None = None  # also read the columns that start with this, as `p_0` and `p_1`
    replaced_by_prefix: str | None = None  # a required column that those may stand in for
    read_others: bool = False  # also read every other column, under OTHER + its name
    ignored: Sequence[str] = ()  # treated as if the file did not have them
    advice: str = ""  # the next step when a required column is absent

    def missing_from(self, header: Iterable[str]) -> list[str]:
        """The required columns that the header lacks."""
        keys = self._keys(header)
        if self.replaced_by_prefix and self._prefixed(keys):
            keys.append(name_key(self.replaced_by_prefix))
        return [name for name in self.required if name_key(name) not in keys]

    def positions(self, header: Sequence[str], path: Path) -> dict[str, int]:
        """The columns to read: the name that each will have, and its position in the header.

        A duplicate of a column that is read is read too, even without `read_others`.
        """
        if self.missing_from(header):
            raise self.not_found(path, [header])
        found = self._asked_for(header)
        duplicates = self.find_duplicates(header)
        for place, name in enumerate(distinct_names(header)):
            # A user may ignore a column as the file names it, or by its numbered name.
            is_ignored = None in self._keys([header[place], name])
            is_other = not is_ignored and place not in found.values()
            if OTHER + name in duplicates or (self.read_others and is_other):
                found[OTHER + name] = place
        return found

    def find_duplicates(self, header: Sequence[str]) -> dict[str, str]:
        """Pairs each column that repeats a name with the first of that name, if that one is read.

        For the header `label, text, label` it gives {OTHER + "label 3": "label"}. The table's
        reader then compares the two: it drops an exact copy, and refuses to guess between two
        different `label` columns.
        """
        keys, names = self._keys(header), distinct_names(header)
        read_as = {place: OTHER + name for place, name in enumerate(names) if self.read_others}
        read_as |= {place: name for name, place in self._asked_for(header).items()}
        return {
            OTHER + names[place]: read_as[first]
            for place, key in enumerate(keys)
            if key and (first := keys.index(key)) < place and first in read_as
        }

    def _asked_for(self, header: Sequence[str]) -> dict[str, int]:
        """The position of each required, optional or prefixed column that the header has."""
        keys = self._keys(header)
        names = (*self.required, *self.optional, *self._prefixed(keys))
        return {name: keys.index(name_key(name)) for name in names if name_key(name) in keys}

    def _keys(self, header: Iterable[str]) -> list[str | None]:
        """The `name_key` of each column, or None for one that is ignored."""
        ignored = set(map(name_key, self.ignored))
        return [None if key in ignored else key for key in map(name_key, header)]

    def _prefixed(self, keys: Iterable[str | None]) -> list[str]:
        return [key for key in keys if key and self.prefix and key.startswith(self.prefix)]

    def not_found(self, path: Path, candidates: Iterable[Sequence[str]]) -> InputError:
        """The error for missing columns. It quotes the row of `candidates` most like a header."""
        filled = [[cell for cell in row if cell.strip()] for row in candidates]
        header = min(filled, key=lambda row: (len(self.missing_from(row)), -len(row)), default=[])
        if not header:
            return InputError(f"{path} is empty. Save or export it again.")
        missing = self.missing_from(header)
        nearest = get_close_matches(missing[0], header, n=1)
        return InputError(
            f"{path} has no column {listing(missing)}. Its columns are {listing(header, 20)}."
            + (f" Did you mean {listing(nearest)}?" if nearest else "")
            + " "
            + (self.advice or f"It needs a header row that names {listing(self.required)}.")
        )
