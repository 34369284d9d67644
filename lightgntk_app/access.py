"""Let in only the browsers that have shown the access token."""

from secrets import compare_digest

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

REFUSAL = "This app needs its access token. Open the link that `lightgntk app` printed."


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
