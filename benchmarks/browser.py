"""The app's real server and a real browser, for the app's benchmark and tests."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from debias_impact.app.launch import ADDRESS

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
_SETTLED = """() => document.querySelector('[data-test-script-state=notRunning] h1')
    && !document.querySelector('[data-stale=true], [data-testid=stSkeleton]')
    && [...document.querySelectorAll('[data-testid=stVegaLiteChart]')]
        .every(chart => chart.querySelector('svg.marks .role-mark'))
    && performance.now()"""


@contextmanager
def serving(*studies: Path) -> Iterator[tuple[str, int]]:
    """The URL and the process id of `debias-impact app`, started outside the checkout."""
    with socket.create_server((ADDRESS, 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "debias_impact", "app", *studies, "--port", str(port)]
    environment = os.environ | {"STREAMLIT_SERVER_HEADLESS": "true"}
    with subprocess.Popen(
        command, cwd=studies[0], env=environment, stdout=subprocess.DEVNULL
    ) as server:
        try:
            while not _is_listening(port):
                if server.poll() is not None:
                    raise RuntimeError("The app ended before it served a page.")
                time.sleep(0.05)
            yield f"http://{ADDRESS}:{port}", server.pid
        finally:
            server.terminate()


def _is_listening(port: int) -> bool:
    with suppress(OSError), socket.create_connection((ADDRESS, port)):
        return True
    return False


@contextmanager
def chromium() -> Iterator[Browser]:
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET) as browser,
    ):
        yield browser


def settle(page: Page) -> float:
    """Wait until the script has ended and every chart is drawn; milliseconds since the request."""
    return page.wait_for_function(_SETTLED).json_value()


def pick(page: Page, label: str, option: str) -> None:
    """Chooses `option` in the drop-down list whose label ends in `label`."""
    page.get_by_role("combobox", name=re.compile(rf"{label}$")).click()
    page.get_by_role("option", name=option, exact=True).click()
    page.keyboard.press("Escape")
