"""Starting the app's server from the command line."""

import os
import socket
from collections.abc import Sequence
from importlib import import_module

from debias_impact.errors import InputError
from debias_impact.paths import shipped
from debias_impact.store.results import open_results

ADDRESS = "127.0.0.1"
DEFAULT_PORT = 8501


def check_port(port: int) -> None:
    with socket.socket() as probe:
        # As the server does, so that a port which was closed a moment ago counts as free.
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name != "nt")
        try:
            probe.bind((ADDRESS, port))
        except (OSError, OverflowError) as error:
            raise InputError(
                f"Port {port} cannot be used ({error}). Stop what is using it, or open the app "
                "with `debias-impact app --port N`."
            ) from error


def launch(results: Sequence[str], port: int = DEFAULT_PORT) -> None:
    """Serve `results`, then the shipped studies, until interrupted."""
    check_port(port)
    for source in results:
        open_results(source)

    from streamlit.web.cli import main as streamlit

    import_module("debias_impact.app.views.overview")  # so that the first page need not wait for it

    # The config file beside app.py says the same, but the environment could override that.
    flags = [
        f"--server.address={ADDRESS}",
        f"--server.port={port}",
        "--browser.gatherUsageStats=false",
        "--server.fileWatcherType=none",
    ]
    streamlit(["run", str(shipped("app.py")), *flags, "--", *results], standalone_mode=False)
