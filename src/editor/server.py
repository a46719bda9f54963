"""The editor's web server. It answers only this computer, and only under its secret address."""

import secrets
import socket
import warnings
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import uvicorn
from pydantic import ValidationError, validate_call
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from ..errors import SightwordError
from ..graph import limits
from ..views.report import render
from .panels import asset
from .session import Session

USUAL_PORT = 8437
"""The browser keeps unsaved text by port, so a restarted editor should get the same one."""
_ACTIONS = (
    *("start", "disk", "save", "merge", "look", "score", "place"),
    *("fit", "suggest", "job", "cancel", "mark", "unmark"),
)
_SCRIPTS = "editor.js", "text.js", "picture.js"
_MOST_BYTES = 20 * limits.FILE_CHARACTERS
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self';"
    " style-src 'self' 'unsafe-inline'; img-src data:; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def application(session: Session, port: int, secret: str) -> Starlette:
    hosts = {f"127.0.0.1:{port}", f"localhost:{port}"}
    actions = {name: validate_call(getattr(session, name)) for name in _ACTIONS}

    async def guard(request: Request, answer: RequestResponseEndpoint) -> Response:
        host, origin = request.headers.get("host"), request.headers.get("origin")
        given = (
            request.scope["path"].split("/")[1].encode() if "/" in request.scope["path"] else b""
        )
        if host not in hosts or origin not in (None, f"http://{host}"):
            return PlainTextResponse("This editor answers only its own page.", 403)
        if not secrets.compare_digest(given, secret.encode()):
            return PlainTextResponse("Open the address that `sightword edit` printed.", 403)
        response = await answer(request)
        response.headers.update(_HEADERS)
        return response

    async def act(request: Request) -> Response:
        if (action := actions.get(request.path_params["action"])) is None:
            return JSONResponse({"problem": "there is no such action"}, 404)
        if not 0 < int(request.headers.get("content-length", 0)) <= _MOST_BYTES:
            return JSONResponse({"problem": "the text is too long"}, 413)
        try:
            arguments = dict(await request.json())
        except (ValueError, TypeError):
            return JSONResponse({"problem": "the request is not a JSON object"}, 400)
        try:
            return JSONResponse(await run_in_threadpool(lambda: action(**arguments)))
        except (SightwordError, OSError, ValidationError) as error:
            return JSONResponse({"problem": str(error)}, 400)

    def file(text: str, kind: str) -> Callable[[Request], Response]:
        return lambda _: Response(text, media_type=kind)

    routes = [
        Route("/", lambda _: HTMLResponse(asset("editor.html"))),
        Route("/editor.css", file(render.asset("page.css") + asset("editor.css"), "text/css")),
        *(Route(f"/{name}", file(asset(name), "text/javascript")) for name in _SCRIPTS),
        Route("/do/{action}", act, methods=["POST"]),
        Mount("/codemirror", StaticFiles(directory=_codemirror())),
    ]
    app = Starlette(routes=[Mount(f"/{secret}", routes=routes)])
    app.add_middleware(BaseHTTPMiddleware, dispatch=guard)
    return app


def _codemirror() -> Path:
    """NiceGUI's build of it, which needs no Node. Nothing else of NiceGUI is used."""
    found = find_spec("nicegui")
    assert found and found.origin
    return Path(found.origin).parent / "elements/codemirror/dist"


def listening(port: int | None) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return socket.create_server(("127.0.0.1", 0))
        raise SightwordError(f"cannot listen on port {port}: {error.strerror}") from None


def serve(session: Session, port: int | None, announce: Callable[[str], None]) -> None:
    """Until it is interrupted."""
    with listening(port) as own:
        port, secret = own.getsockname()[1], secrets.token_urlsafe(18)
        config = uvicorn.Config(
            application(session, port, secret),
            log_level="warning",
            ws="none",
            timeout_graceful_shutdown=1,
        )
        announce(f"http://127.0.0.1:{port}/{secret}/")
        # The page says what matters, and the terminal would hear it again at every key.
        with suppress(KeyboardInterrupt), warnings.catch_warnings(action="ignore"):
            uvicorn.Server(config).run([own])
