"""Start the Streamlit server with the product's safety settings, from any folder."""

import os
import runpy
import socket
import sys
import threading
import tomllib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import pandas as pd
import streamlit as st

from lightgntk_app import services
from lightgntk_core.errors import UserError


def serve(host: str, port: int, read_only: bool) -> None:
    try:
        family, *_, address = socket.getaddrinfo(
            host, port, socket.AF_INET6 if ":" in host else socket.AF_INET
        )[0]
        socket.create_server(address, family=family).close()
    except OSError as error:
        raise UserError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port or --host."
        ) from None
    if read_only:
        os.environ[services.READ_ONLY] = "1"
    stored = tomllib.loads((services.ROOT / ".streamlit" / "config.toml").read_text())
    [config] = pd.json_normalize(stored).to_dict("records")
    config |= {"server.address": host, "server.port": port}
    if host in ("0.0.0.0", "::"):
        config["server.allowedHosts"] = ["*"]
    else:
        config["server.allowedHosts"].append(host)
    sys.argv[1:] = []
    st.App(_script, lifespan=_lifespan).run(config=config)


def _script() -> None:
    """Served as a callable, so that no request reaches a page without passing through app.py."""
    runpy.run_path(str(services.ROOT / "app.py"))


@asynccontextmanager
async def _lifespan(_: Any) -> AsyncIterator[None]:
    threading.Thread(target=services.workers, daemon=True).start()
    yield
    services.workers().close()
