"""`screennet api`."""

from typing import Annotated

from typer import Option

from screennet.errors import UsageError
from screennet.frontends.cli.copies import Ink, KeepText, Renderer, Strength, Style
from screennet.frontends.cli.output import complain, say
from screennet.frontends.cli.run_model_server import Cert, CertKey, ClientCa, Host, Port

DEFAULT_PORT = 8600
# With two, one long document does not hold up every other. Each takes most of a gigabyte.
LEAST_WORKERS, MOST_WORKERS = 2, 8


def api(
    port: Port = DEFAULT_PORT,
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
    max_calls: Annotated[int, Option(min=1, help="The most calls running or waiting.")] = 32,
    max_megabytes: Annotated[int, Option(min=1, help="The largest file.")] = 500,
    max_seconds: Annotated[float, Option(min=1, help="The longest call.")] = 1800,
    grace: Annotated[float, Option(min=0, help="Seconds for calls to finish, on a stop.")] = 25,
    keep_text: KeepText = True,
    ink: Ink = True,
    style: Style = "paper",
    strength: Strength = 1.0,
    renderer: Renderer = "pymupdf",
) -> None:
    """Mark and trace for other systems, over gRPC.

    Who may mark: SCREENNET_API_TOKENS=name:secret,...
    Who may trace: SCREENNET_API_TRACE_TOKENS, likewise.
    """
    import asyncio

    import cv2

    from screennet.documents.renderers import choose_renderer
    from screennet.frontends.grpc.server import serve
    from screennet.installation.opening import Access, open_installation
    from screennet.marking.style.choice import choose_style
    from screennet.marks.compose import check_strength
    from screennet.runtime.listener import Listener
    from screennet.service.callers import MARK, Callers
    from screennet.service.handlers import Handlers
    from screennet.service.jobs import Policy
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
    callers = Callers(settings, is_public=not listener.is_loopback)
    check_strength(strength)
    renderer, allowed = choose_renderer(renderer), [allowed_folder(x, storage) for x in allow or ()]
    cores = settings.cores or cv2.getNumberOfCPUs()
    workers = workers or min(max(cores, LEAST_WORKERS), MOST_WORKERS)
    capacity = Capacity(cores, workers, max_calls, max_seconds, grace)

    # A key that one replica of a shared ledger made for itself would be lost with it.
    marks = callers.any_may(MARK)
    access = Access.CREATE if marks and (settings.key or not settings.ledger) else Access.EXISTING
    with open_installation(settings, access, storage) as installation:
        look = choose_style(style, storage.at, installation.store), strength
        policy = Policy(tuple(allowed), max_megabytes * 10**6, *look, keep_text, ink, renderer)
        check = Handlers(installation, policy).maker if marks else installation.refreshed
        check()
        confirm = installation.ledger.confirm_delivery
        service = Service(callers, policy, capacity, check=check, confirm=confirm, log=complain)
        asyncio.run(serve(service, listener, metrics_port, say))
