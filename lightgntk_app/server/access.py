"""Let in only the browsers that have shown the access token, or are on this machine."""

import os
from secrets import compare_digest

import streamlit as st
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from lightgntk_core.cli.serving import LOOPBACK, TOKEN_VARIABLE
from lightgntk_core.errors import UserError

REFUSAL = "This app needs its access token. Open the link that `lightgntk app` printed."
gated = False
"""Whether the server checks each request itself, as that of `lightgntk app` does."""


def refuse_if_exposed() -> None:
    """`streamlit run` has no gate, so it shows a page only where no token is called for."""
    if gated:
        return
    no_gate = "`streamlit run` cannot ask for an access token"
    if os.environ.get(TOKEN_VARIABLE):
        raise UserError(f"{TOKEN_VARIABLE} is set, but {no_gate}. Use `lightgntk app`.")
    host_names = st.get_option("server.allowedHosts") or ["*"]
    local_settings = {st.get_option("server.address"), *host_names} <= set(LOOPBACK)
    # Streamlit rereads an edited configuration but keeps its socket, so the visitor counts too.
    remote_visitor = isinstance(st.context.ip_address, str)  # Loopback has no address here.
    if remote_visitor or not local_settings:
        raise UserError(
            f"This server is not confined to its own machine, and {no_gate}. "
            "Use `lightgntk app --host ADDRESS`."
        )


class TokenGate:
    """A link's `?token=` is traded for a cookie, so that links copied later do not carry it."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        # Browsers share cookies between a host's ports.
        self.app, self.token, self.cookie = app, token, f"lightgntk-{port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._route(scope)(scope, receive, send)

    def _route(self, scope: Scope) -> ASGIApp:
        if scope["type"] == "lifespan":
            return self.app
        request = HTTPConnection(scope)
        if scope["type"] == "http" and self._right(request.query_params.get("token", "")):
            return self._welcome(request)
        if self._right(request.cookies.get(self.cookie, "")):
            return self.app
        return PlainTextResponse(REFUSAL, 403) if scope["type"] == "http" else WebSocketClose(1008)

    def _right(self, given: str) -> bool:
        return compare_digest(given.encode(), self.token.encode())

    def _welcome(self, request: HTTPConnection) -> Response:
        response = RedirectResponse(f"?{request.url.remove_query_params('token').query}", 303)
        response.set_cookie(self.cookie, self.token, httponly=True)
        return response
