"""What a command may overwrite: only what this program wrote, and only for the same study.

Anything else is refused before a file is written. `study_folder` applies the rule to a study's
folder, `exports` to exported files and reports, and `privacy` keeps text out of private folders.
"""

from pathlib import Path

from debias_impact.errors import InputError


def refusal(path: Path, cause: str, option: str) -> InputError:
    """The error for a path that may not be overwritten. `option`, such as --out, pointed there."""
    return InputError(
        f"{path} {cause}, and would be overwritten. Choose another {option}, or move it away."
    )
