"""The routes that `screennet api --http-port` serves."""

from importlib.metadata import version

from fastapi import FastAPI

from screennet.frontends.http import copies, health, traces
from screennet.frontends.http.problems import answer_errors_as_problems
from screennet.service.service import Service


def build_app(service: Service) -> FastAPI:
    app = FastAPI(
        title="ScreenNet",
        version=version("screennet"),
        description="Get a reader's own copy of a document, and name the copy that a leak shows.",
        # Those two pages would load their scripts from the internet.
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    answer_errors_as_problems(app)
    app.include_router(copies.router(service))
    app.include_router(traces.router(service))
    app.include_router(health.router)
    return app
