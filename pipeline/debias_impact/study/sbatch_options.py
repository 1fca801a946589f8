"""Checking the options that a study file passes to Slurm's sbatch, under `[slurm.options]`.

Some have a key of their own in `[slurm]`, and some would stop us from tracking the jobs.
"""

import re
from collections.abc import Iterable

_LONG_NAME = re.compile(r"[a-z][a-z0-9-]+")
# Options that have a key of their own in the study's [slurm] table.
_KEYS_OF_SLURM = {
    "partition": "partition",
    "account": "account",
    "gpus-per-node": "gpus",
    "cpus-per-task": "cpus",
    "mem": "memory_gb",
    "time": "minutes",
    "array": "max_jobs",
}
# With any of these we could not find a job again, or its log.
_NEEDED_BY_US = (
    *("job-name", "output", "error", "clusters"),
    *("parsable", "quiet", "test-only", "wait", "wrap"),
)
_PROCESS_COUNTS = ("nodes", "ntasks", "ntasks-per-node")
# sbatch reads most options from SBATCH_<OPTION> too. These have variables of another name.
_IRREGULAR_VARIABLES = {"array": "ARRAY_INX", "mem": "MEM_PER_NODE", "time": "TIMELIMIT"}


def check_sbatch_option(name: str, value: object) -> None:
    """Raises ValueError for an option that cannot be sent, or would break the study's jobs."""
    name = name.replace("_", "-")
    if not _LONG_NAME.fullmatch(name):
        raise ValueError(f"write '{name}' as sbatch's long name with no dashes in front, like qos")
    if not isinstance(value, str | int) or not str(value).isprintable():
        raise ValueError(f"give '{name}' one line of text, a whole number or true")
    if name in _KEYS_OF_SLURM:
        raise ValueError(f"in place of '{name}', set `{_KEYS_OF_SLURM[name]}` under [slurm]")
    if name in _NEEDED_BY_US:
        raise ValueError(f"leave out '{name}': with it, we could not find the jobs or their logs")
    if name in _PROCESS_COUNTS and str(value) != "1":
        raise ValueError(f"a run is one process, so '{name}' can only be 1")


def overriding_variables(options: Iterable[str]) -> list[str]:
    """The environment variables that would override these options, or one that we need.

    sbatch prefers a variable to the #SBATCH line in a script.
    """
    names = (_IRREGULAR_VARIABLES.get(name, name) for name in (*options, "array", *_NEEDED_BY_US))
    return [f"SBATCH_{name.replace('-', '_').upper()}" for name in names]
