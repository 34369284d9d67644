"""Serve the app, and work its controls."""

import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil


@contextmanager
def serving(folder, *options):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-c", "from lightgntk_core.cli import main; main()", "app"]
    environment = os.environ | {"STREAMLIT_SERVER_HEADLESS": "true"}
    server = psutil.Popen(
        [*command, "--port", str(port), *options],
        cwd=folder,
        env=environment,
        stdout=subprocess.DEVNULL,
    )
    try:
        while not (
            listening := [c.laddr for c in server.net_connections() if c.status == "LISTEN"]
        ):
            assert server.poll() is None
            time.sleep(0.1)
        assert listening == [("127.0.0.1", port)]
        yield f"http://127.0.0.1:{port}"
    finally:
        children = server.children(recursive=True)
        server.terminate()
        server.wait(30)
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.kill()


def launch(page):
    page.get_by_role("button", name="Launch", exact=True).click()


def choose(page, label, option):
    page.get_by_role("combobox", name=re.compile(rf"{label}$")).click()
    page.get_by_role("option", name=option, exact=True).click()
