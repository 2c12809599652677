"""The checks that Kubernetes and load balancers probe. They need no token."""

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import PlainTextResponse

from screennet.frontends.http.problems import described_problems

router = APIRouter(tags=["health"], default_response_class=PlainTextResponse)


@router.get("/livez")
async def check_liveness() -> str:
    """Succeeds as long as the process answers."""
    return "live\n"


@router.get("/readyz", responses=described_problems(503))
async def check_readiness(request: Request) -> str:
    """Fails while the key, the ledger, the store or the model server fails its check."""
    if not request.app.state.is_ready:
        raise HTTPException(503, "the service is not ready; its log has the cause")
    return "ready\n"
