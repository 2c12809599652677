"""The ledger's records: who received what, and every trace."""

from fastapi import APIRouter, Response

from screennet.frontends.console.paging import Screenful, Skip
from screennet.frontends.console.visits import ThisVisit

ROWS_AT_ONCE = 50

router = APIRouter()


@router.get("/received")
def list_deliveries(
    visit: ThisVisit, recipient: str = "", document: str = "", skip: Skip = 0
) -> Response:
    found = visit.lookup.deliveries(recipient, document, skip, ROWS_AT_ONCE + 1)
    deliveries = Screenful.of(found, skip, ROWS_AT_ONCE)
    return visit.page("received", deliveries=deliveries, recipient=recipient, document=document)


@router.get("/traces")
def list_traces(visit: ThisVisit, skip: Skip = 0) -> Response:
    traces = visit.investigations.records.ledger.traces
    found = list(traces.latest(skip=skip, limit=ROWS_AT_ONCE + 1))
    return visit.page("traces", traces=Screenful.of(found, skip, ROWS_AT_ONCE))
