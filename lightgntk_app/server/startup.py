"""Start the Streamlit server with the product's safety settings, from any folder."""

import os
import runpy
import signal
import socket
import sys
import threading
import tomllib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import urlencode

import pandas as pd
import streamlit as st
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from lightgntk_app.server import access, services
from lightgntk_core.errors import UserError


def serve(host: str, port: int, read_only: bool, token: str) -> None:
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
    if token:  # A page of another site lacks the cookie, under whatever name it finds this server.
        config |= {"server.allowedHosts": ["*"], "server.headless": True}
        config["logger.hideWelcomeMessage"], gate = True, Middleware(access.TokenGate, token, port)
        name = socket.gethostname() if host in ("0.0.0.0", "::") else host
        name = f"[{name}]" if ":" in name else name
        print(f"Open http://{name}:{port}/?{urlencode({'token': token})}", flush=True)
    else:
        config["server.allowedHosts"].append(host)
        gate = Middleware(TrustedHostMiddleware, [*config["server.allowedHosts"], "[::1]"])
    access.gated = True
    sys.argv[1:] = []
    # Uvicorn raises the signal again once it has stopped, which would skip Python's own clean-up.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    st.App(_script, lifespan=_lifespan, middleware=[gate]).run(config=config)


def _script() -> None:
    """Served as a callable, so that no request reaches a page without passing through app.py."""
    runpy.run_path(str(services.ROOT / "app.py"))


@asynccontextmanager
async def _lifespan(_: Any) -> AsyncIterator[None]:
    threading.Thread(target=services.workers, daemon=True).start()
    yield
    services.workers().close()
