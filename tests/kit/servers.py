"""`planespotter serve` as a real process, and a real browser."""

import re
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from tests.kit.scenes import COMMAND


@contextmanager
def serving(*words):
    """Yield the server's address. It ends with a kill, as in a crash."""
    command = [*COMMAND, "serve", *map(str, words), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://[\d.:]+", server.stdout.readline())[0]
        finally:
            server.kill()


@contextmanager
def browsing():
    """Yield a page. Any error in it, and any request that leaves this machine, fails the test."""
    program = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if not program:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        offline = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = playwright.chromium.launch(executable_path=program, args=offline)
        page, faults = browser.new_page(viewport={"width": 1400, "height": 850}), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "console", lambda line: "Content Security" in line.text and faults.append(line.text)
        )
        local = ("http://127.0.0.1", "file:", "data:", "blob:")
        page.on(
            "request", lambda request: request.url.startswith(local) or faults.append(request.url)
        )
        yield page
        browser.close()
    assert not faults


def press(page, *keys):
    """Press keys as fast as they come, and wait until the page has dealt with them."""
    for key in keys:
        page.keyboard.press(key)
    page.wait_for_selector("body[aria-busy=false]")
