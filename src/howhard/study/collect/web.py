"""The study's HTTP interface. It serves the packaged pages and the study's pictures, and no other file."""

import asyncio
import html
import json
import re
import secrets
from collections.abc import Callable
from concurrent.futures import Executor
from importlib.resources import files
from pathlib import PurePath
from typing import Annotated, Any, Concatenate, ParamSpec, TypeVar

import msgspec
from fastapi import APIRouter, Depends, FastAPI, Path, Request, Response
from starlette.requests import ClientDisconnect

from howhard.data.tables.writer import to_csv
from howhard.study.collect import admission, overview, participants, visitors
from howhard.study.collect.messages import Answer, Arrival, RefusalError
from howhard.study.database import Study, open_study
from howhard.study.exporting import export, payments

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")
Number = Annotated[int, Path(ge=0, lt=2**31)]

MAX_BODY_BYTES = 4096
MAX_BODY_SECONDS = 10

_BEARER = re.compile(r"Bearer ([\w-]{32,128})", re.ASCII)
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
# The only form hands in an MTurk assignment: to MTurk, its sandbox, or a stand-in on the participant's own computer.
_POLICY = "default-src 'self'; img-src data:; base-uri 'none'; form-action https://*.mturk.com http://127.0.0.1:*"
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": _POLICY,
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}


class _Clerk:
    """Runs each job on the one thread that owns the database, so no two jobs interleave."""

    def __init__(self, study: Study, thread: Executor) -> None:
        self.study = study
        self._thread = thread

    async def __call__(
        self,
        job: Callable[Concatenate[Study, Arguments], Value],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Value:
        return await asyncio.wrap_future(self._thread.submit(job, self.study, *args, **kwargs))


def build_app(study: Study, database_thread: Executor) -> FastAPI:
    app = FastAPI(
        openapi_url=None,
        redirect_slashes=False,
        # Traces would carry participants' addresses to wherever the environment points.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    clerk = _Clerk(study, database_thread)
    app.include_router(_participant_routes(clerk), prefix="/api")
    app.include_router(_visitor_routes(clerk), prefix="/api")
    app.include_router(_researcher_routes(clerk), prefix="/api/researcher")
    pages = {page.name: page.read_text("utf-8") for page in files("howhard.study.collect").joinpath("pages").iterdir()}
    pages["participant.html"] = _with_words(pages["participant.html"], study.design.words)

    @app.exception_handler(RefusalError)
    async def refuse(_: Request, error: RefusalError) -> Response:
        return _json({"detail": str(error)}, error.status)

    @app.get("/{name:path}")
    async def page(name: str) -> Response:
        name = {"": "participant.html", "researcher": "researcher.html"}.get(name, name)
        if name not in pages:
            raise RefusalError(404, "There is no such page.")
        return _reply(pages[name].encode(), _MEDIA_TYPES[PurePath(name).suffix])

    return app


def _with_words(page: str, words: dict[str, str]) -> str:
    """`{{name}}` becomes that text, and `{{all}}` becomes all of them as JSON."""
    texts = words | {"all": json.dumps(words)}
    return re.sub(r"\{\{(\w+)\}\}", lambda blank: html.escape(texts[blank[1]]), page)


def _participant_routes(clerk: _Clerk) -> APIRouter:
    routes = APIRouter()

    @routes.get("/trials/{position}/picture")
    async def picture(request: Request, position: Number) -> Response:
        return _reply(await clerk(participants.picture, _token(request), position), "image/jpeg")

    @routes.post("/trials/{position}/start")
    async def start(request: Request, position: Number) -> Response:
        await clerk(participants.start, _token(request), position)
        return _json({})

    @routes.post("/trials/{position}/answer")
    async def answer(request: Request, position: Number) -> Response:
        return _json(await clerk(participants.answer, _token(request), position, await _body(request, Answer)))

    @routes.post("/arrive")
    async def arrive(request: Request) -> Response:
        return _json(await clerk(admission.arrive, _token(request), await _body(request, Arrival)))

    @routes.post("/join")
    async def join(request: Request) -> Response:
        return _json(await clerk(admission.join, _token(request), await _body(request, Arrival)))

    @routes.post("/resume")
    async def resume(request: Request) -> Response:
        return _json(await clerk(participants.resume, _token(request)))

    return routes


def _visitor_routes(clerk: _Clerk) -> APIRouter:
    routes = APIRouter()

    @routes.get("/study")
    async def describe() -> Response:
        return _json(visitors.describe(clerk.study))

    @routes.get("/preview")
    async def preview() -> Response:
        return _json(await clerk(visitors.preview))

    @routes.get("/preview/{position}/picture")
    async def picture(position: Number) -> Response:
        return _reply(await clerk(visitors.preview_picture, position), "image/jpeg")

    return routes


def _researcher_routes(clerk: _Clerk) -> APIRouter:
    async def require_token(request: Request) -> None:
        if not secrets.compare_digest(_token(request), clerk.study.researcher_token):
            raise RefusalError(401, "That is not the researcher's token.")

    # Long reads have their own connection and thread, so that participants do not wait for them.
    def read_overview() -> dict[str, Any]:
        with open_study(clerk.study.folder) as study:
            return overview.overview(study)

    routes = APIRouter(dependencies=[Depends(require_token)])

    @routes.get("/overview")
    async def show() -> Response:
        await clerk(overview.release_abandoned)
        return _json(await asyncio.to_thread(read_overview))

    @routes.get("/trials.csv")
    def download() -> Response:
        return _reply(to_csv(export(clerk.study.folder).frame).encode(), "text/csv")

    @routes.get("/payments.csv")
    def download_payments() -> Response:
        return _reply(to_csv(payments(clerk.study.folder).frame).encode(), "text/csv")

    @routes.delete("/participants/{participant}")
    async def delete(participant: Number) -> Response:
        await clerk(overview.delete_participant, participant)
        return _json({})

    return routes


def _token(request: Request) -> str:
    if not (match := _BEARER.fullmatch(request.headers.get("Authorization", ""))):
        raise RefusalError(401, "A token is needed.")
    return match[1]


async def _body(request: Request, kind: type[Value]) -> Value:
    body = b""
    try:
        async with asyncio.timeout(MAX_BODY_SECONDS):
            async for chunk in request.stream():
                if len(body := body + chunk) > MAX_BODY_BYTES:
                    raise RefusalError(413, f"A request may hold {MAX_BODY_BYTES:,} bytes at most.")
        return msgspec.json.decode(body, type=kind)
    except (TimeoutError, ClientDisconnect) as error:
        raise RefusalError(408, "The request did not arrive in full.") from error
    except (msgspec.DecodeError, UnicodeError) as error:
        raise RefusalError(400, f"{error}.") from error


def _reply(content: bytes, media_type: str, status: int = 200) -> Response:
    return Response(content, status, _HEADERS, media_type)


def _json(value: object, status: int = 200) -> Response:
    return _reply(msgspec.json.encode(value), "application/json", status)
