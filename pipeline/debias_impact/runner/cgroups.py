"""The memory and processor limits that a container or a cluster job sets, under cgroup v1 or v2.

They are read from Linux's control groups, so that we start no more worker processes than fit.
"""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_PROCESS = Path("/proc/self")
_UNLIMITED = ("max", "-1")


def memory_limit() -> int | None:
    """The tightest memory limit in bytes, or None if none is found.

    cgroup v1 writes "no limit" as a number larger than any machine's memory.
    """
    names = ("memory.max", "memory.high", "memory.limit_in_bytes")
    limits = [_read_words(group, name) for group in _find_groups("memory") for name in names]
    return min((int(words[0]) for words in limits if words), default=None)


def cpu_limit() -> int | None:
    """The tightest CPU quota, rounded down to whole cores but at least one. None if none is set."""
    cores = []
    for group in _find_groups("cpu"):
        version_1 = _read_words(group, "cpu.cfs_quota_us") + _read_words(group, "cpu.cfs_period_us")
        if len(words := _read_words(group, "cpu.max") or version_1) == 2:
            quota, period = map(int, words)
            cores.append(max(1, quota // period))
    return min(cores, default=None)


def _read_words(group: Path, name: str) -> list[str]:
    """The fields of a cgroup's limit file. Empty if the file is absent or sets no limit."""
    words = _read_text(group / name).split()
    return [] if not words or words[0] in _UNLIMITED else words


def _find_groups(controller: str) -> Iterator[Path]:
    """The folder of this process's group and of each group above it, whose limits bind too."""
    memberships = (line.split(":", 2) for line in _read_text(_PROCESS / "cgroup").splitlines())
    groups = {name: path for _, names, path in memberships for name in names.split(",")}
    for line in _read_text(_PROCESS / "mountinfo").splitlines():
        mount, _, source = line.partition(" - ")
        mounted_group, mount_point = mount.split()[3:5]
        kind, *_, options = source.split()
        if kind == "cgroup2":
            group = groups.get("")  # version 2 has one hierarchy, which names no controller
        elif kind == "cgroup" and controller in options.split(","):
            group = groups.get(controller)
        else:
            continue
        # A container is often given only its own part of the hierarchy.
        if group and PurePosixPath(group).is_relative_to(mounted_group):
            below = PurePosixPath(group).relative_to(mounted_group)
            yield from (Path(mount_point, part) for part in (below, *below.parents))


def _read_text(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""
