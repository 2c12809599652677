"""`screennet api`."""

from typing import Annotated

from typer import Option

from screennet.errors import UsageError
from screennet.frontends.cli.copies import Flatten, Ink, KeepText, Notice, Renderer, Strength, Style
from screennet.frontends.cli.output import complain, say
from screennet.frontends.cli.run_model_server import Cert, CertKey, ClientCa, Host, Port
from screennet.marking.options import MarkOptions

DEFAULT_PORT = 8600
MOST_CALLS, MOST_MEGABYTES, MOST_SECONDS = 32, 500, 1800
# With two, one long document does not hold up every other. Each takes most of a gigabyte.
LEAST_WORKERS, MOST_WORKERS = 2, 8


def api(
    port: Port = DEFAULT_PORT,
    http_port: Annotated[
        int | None, Option(min=0, max=65535, help="Also serve HTTP, on this port.")
    ] = None,
    console: Annotated[bool, Option(help="Serve the console on the HTTP port.")] = True,
    console_host: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A name under which a proxy serves the console."),
    ] = None,
    public_url: Annotated[
        str | None, Option(metavar="URL", help="Where browsers reach the HTTP port, for views.")
    ] = None,
    view_cache_megabytes: Annotated[
        int, Option(min=1, help="The most that views keep in TMPDIR.")
    ] = 2000,
    host: Host = "127.0.0.1",
    cert: Cert = None,
    key: CertKey = None,
    client_ca: ClientCa = None,
    allow: Annotated[
        list[str] | None,
        Option(metavar="PREFIX", help="A folder or s3:// prefix whose files callers may name."),
    ] = None,
    metrics_port: Annotated[
        int | None, Option(min=0, max=65535, help="Serve Prometheus's metrics there.")
    ] = None,
    workers: Annotated[
        int | None, Option(min=1, help="Calls worked on at once. By default the cores, 2 to 8.")
    ] = None,
    max_calls: Annotated[
        int, Option(min=1, help="The most calls running or waiting.")
    ] = MOST_CALLS,
    max_megabytes: Annotated[int, Option(min=1, help="The largest file.")] = MOST_MEGABYTES,
    max_seconds: Annotated[float, Option(min=1, help="The longest call.")] = MOST_SECONDS,
    grace: Annotated[float, Option(min=0, help="Seconds for calls to finish, on a stop.")] = 25,
    keep_text: KeepText = MarkOptions.keep_text,
    flatten: Flatten = MarkOptions.flatten,
    ink: Ink = MarkOptions.ink,
    style: Style = MarkOptions.style,
    strength: Strength = MarkOptions.strength,
    renderer: Renderer = MarkOptions.renderer,
    notice: Notice = MarkOptions.notice,
) -> None:
    """Mark and trace for other systems, over gRPC and HTTP.

    Who may mark: SCREENNET_API_TOKENS=name:secret,...
    Who may trace: SCREENNET_API_TRACE_TOKENS, likewise.
    """
    import asyncio
    from contextlib import ExitStack
    from dataclasses import replace

    import cv2

    from screennet.frontends.grpc.server import GrpcServer
    from screennet.frontends.hosting import FrontEnd
    from screennet.frontends.hosting import host as run_front_ends
    from screennet.installation.opening import Access, open_installation
    from screennet.runtime.listener import Listener
    from screennet.service import metrics
    from screennet.service.callers import MARK, TRACE, Callers
    from screennet.service.handlers import Handlers
    from screennet.service.jobs import FileLimits, ServiceConfig
    from screennet.service.locations import allowed_folder
    from screennet.service.service import Capacity, Service
    from screennet.settings import Settings
    from screennet.storage import Storage

    settings, storage, listener = (
        Settings.read(),
        Storage(),
        Listener(host, port, cert, key, client_ca),
    )
    if not (listener.is_loopback or cert):
        raise UsageError(
            f"{host} is not a loopback address, so it needs TLS: give --cert and --key"
        )
    if public_url:
        from screennet.frontends.http.iiif.addresses import checked_public_url

        public_url = checked_public_url(public_url)
    callers = Callers(settings, is_public=not listener.is_loopback)
    options = MarkOptions(
        keep_text=keep_text,
        flatten=flatten,
        ink=ink,
        style=style,
        strength=strength,
        renderer=renderer,
        notice=notice,
    ).validated()
    allowed = tuple(allowed_folder(typed, storage) for typed in allow or ())
    limits = FileLimits(allowed=allowed, most_bytes=max_megabytes * 10**6)
    cores = settings.cores or cv2.getNumberOfCPUs()
    workers = workers or min(max(cores, LEAST_WORKERS), MOST_WORKERS)
    capacity = Capacity(cores, workers, max_calls, max_seconds, grace)

    # A key that one replica of a shared ledger made for itself would be lost with it.
    marks = callers.any_may(MARK)
    access = Access.CREATE if marks and (settings.key or not settings.ledger) else Access.EXISTING
    with open_installation(settings, access, storage) as installation, ExitStack() as started:
        options = options.with_stored_style(storage.at, installation.store)
        config = ServiceConfig(options=options, limits=limits)
        handlers = Handlers(installation, config)
        check = handlers.check_ready_to_mark if marks else installation.refreshed
        check()
        confirm = installation.ledger.confirm_delivery
        service = Service(callers, config, capacity, check=check, confirm=confirm, log=complain)
        # gRPC starts last, so that all is ready once its port is open.
        front_ends: list[FrontEnd] = []
        if http_port is not None:  # the web framework is slow to import
            from screennet.frontends.console.app import Console
            from screennet.frontends.http.app import build_app
            from screennet.frontends.http.iiif import routes as iiif
            from screennet.frontends.http.server import HttpServer
            from screennet.service.views.views import Views

            app, web = build_app(service), replace(listener, port=http_port)
            views = Views(service, installation, view_cache_megabytes * 10**6)
            app.include_router(iiif.router(service, views, public_url or None))
            front_ends.append(HttpServer(service, app, web, lambda url: say(f"HTTP at {url}")))
            if console and callers.any_may(TRACE):
                hosts = console_host or ()
                front_ends.append(Console(app, service, installation, web, other_hosts=hosts))
        front_ends.append(GrpcServer(service, listener, say))
        if metrics_port is not None:
            say(f"Metrics at {started.enter_context(metrics.exposed(listener, metrics_port))}")
        asyncio.run(run_front_ends(service, front_ends))
