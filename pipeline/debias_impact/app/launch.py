"""Starting the app's server from the command line."""

import gc
import inspect
import os
import socket
import threading
from collections.abc import Sequence
from importlib import import_module

from debias_impact.errors import InputError
from debias_impact.paths import shipped
from debias_impact.results import open_results

ADDRESS = "127.0.0.1"
DEFAULT_PORT = 8501


def check_port(port: int) -> None:
    """Raises `InputError` if the server could not listen on `port`."""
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


def _warm_up(results: Sequence[str]) -> None:
    """Makes the first page's figure while the server starts, so that its queries are cached."""
    from debias_impact.report.figures.forest import forest_figure
    from debias_impact.report.selection import Selection

    inspect.stack()  # as Streamlit does before its first element; the first call reads every module
    for source in results[:1]:
        forest_figure(Selection(open_results(source)))


def launch(results: Sequence[str], port: int = DEFAULT_PORT) -> None:
    """Serves the app until interrupted, with the studies at `results` and the shipped ones."""
    check_port(port)
    for source in results:
        open_results(source)

    from streamlit.web.cli import main as streamlit

    import_module("debias_impact.app.views.overview")  # so that the first page need not wait for it
    gc.freeze()  # a full collection would otherwise pass over all the libraries, during a click
    threading.Thread(target=_warm_up, args=(results,), daemon=True).start()

    # The config file beside app.py says the same, but the environment could override that.
    flags = [
        f"--server.address={ADDRESS}",
        f"--server.port={port}",
        "--browser.gatherUsageStats=false",
        "--server.fileWatcherType=none",
    ]
    streamlit(["run", str(shipped("app.py")), *flags, "--", *results], standalone_mode=False)
