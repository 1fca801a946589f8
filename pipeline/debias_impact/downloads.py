"""Published word lists and benchmarks, fetched into the data folder by pinned URL and hash."""

from pathlib import Path

from debias_impact.errors import InputError
from debias_impact.files import file_digest
from debias_impact.paths import data_folder


def published_file(relative_path: str, url: str, sha256: str) -> Path:
    """The file at `relative_path` in the data folder, downloaded first if it is missing."""
    path = data_folder() / relative_path
    if not path.exists():
        import pooch

        pooch.get_logger().setLevel("WARNING")
        try:
            pooch.retrieve(url, f"sha256:{sha256}", fname=path.name, path=path.parent)
        except (OSError, ValueError) as error:
            raise download_failed(path, url, error) from error
    elif file_digest(path) != sha256:
        raise InputError(f"{path} differs from the published file. Replace it with {url}.")
    return path


def download_failed(path: Path, url: str, error: Exception) -> InputError:
    return InputError(
        f"{path.name} is not in the data folder and could not be downloaded "
        f"({type(error).__name__}). Check the network, or get it from {url} and save it as {path}. "
        "DEBIAS_IMPACT_DATA names another data folder."
    )
