"""A service in which each tenant's agent runs scripts, and the tenant's managers approve refunds.

The tokens and the orders stand in for your own sign-in and database. To serve it:

    uvicorn --factory service:create_app
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any

import runsdk
from fastapi import Body, Depends, FastAPI, Header, HTTPException, Request
from fastapi.responses import JSONResponse


@dataclass(frozen=True)
class User:
    name: str
    tenant: str
    may_approve: bool = False


USERS = {
    "acme-agent-token": User("agent", "acme"),
    "acme-manager-token": User("manager", "acme", may_approve=True),
    "globex-manager-token": User("manager", "globex", may_approve=True),
}


def signed_in(authorization: Annotated[str, Header()] = "") -> User:
    user = USERS.get(authorization.removeprefix("Bearer "))
    if user is None:
        raise HTTPException(401)
    return user


SignedIn = Annotated[User, Depends(signed_in)]


def summary(outcome: runsdk.Outcome) -> dict[str, Any]:
    return {
        "status": outcome.status,
        "value": outcome.value,
        "error": outcome.error and outcome.error.message,
        "requests": [request.id for request in outcome.requests],
    }


def create_app(store: str = "runs.db") -> FastAPI:
    balances = {"acme": {"A-1": Decimal(250)}, "globex": {"G-1": Decimal(40)}}
    runtime = runsdk.Runtime(store=store)

    @runtime.function("orders.list", effect="read", group="db")
    async def list_orders(call: runsdk.Call) -> dict[str, Decimal]:
        """What has been paid for each order."""
        return dict(call.context)

    @runtime.function("orders.refund", approval=lambda order, amount: amount > 100, group="db")
    async def refund(order: str, amount: Decimal, call: runsdk.Call) -> Decimal:
        """Refund part of an order, and give what is left."""
        paid: dict[str, Decimal] = call.context
        if not 0 < amount <= paid.get(order, 0):
            raise runsdk.ScriptError("BAD_REFUND", "orders.list() shows what can be refunded")
        paid[order] -= amount
        return paid[order]

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with runtime:
            yield

    app = FastAPI(lifespan=lifespan)

    @app.exception_handler(runsdk.RunsdkError)
    async def refused(request: Request, error: runsdk.RunsdkError) -> JSONResponse:
        hidden = error.code in ("WRONG_SCOPE", "UNKNOWN_REQUEST")
        return JSONResponse({"code": "NOT_FOUND" if hidden else error.code}, 404 if hidden else 409)

    @app.post("/runs")
    async def start(source: Annotated[str, Body(embed=True)], user: SignedIn) -> dict[str, Any]:
        tenant = user.tenant
        return summary(
            await runtime.run(source, principal=user.name, scope=tenant, context=balances[tenant])
        )

    @app.get("/requests")
    async def pending(user: SignedIn) -> list[runsdk.Request]:
        return await runtime.pending(scope=user.tenant)

    @app.post("/requests/{request_id}")
    async def decide(
        request_id: str, approve: Annotated[bool, Body(embed=True)], user: SignedIn
    ) -> dict[str, Any]:
        if not user.may_approve:
            raise HTTPException(403)
        decision = runsdk.Decision(request_id, "approve" if approve else "deny", by=user.name)
        (request,) = await runtime.decide(decision, scope=user.tenant)
        return summary(
            await runtime.resume(
                run_id=request.run_id, scope=user.tenant, context=balances[user.tenant]
            )
        )

    return app
