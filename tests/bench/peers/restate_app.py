"""The Restate service that is measured: restate_app.py HOST:PORT."""

import asyncio
import sys
from typing import Any

import restate
from hypercorn.asyncio import serve
from hypercorn.config import Config

service = restate.Service("Bench")


async def increment(value: int) -> int:
    return value + 1


@service.handler()
async def echo(_: restate.Context, value: int) -> int:
    return value


@service.handler()
async def chain(context: restate.Context, size: int) -> int:
    value = 0
    for _ in range(size):
        value = await context.run_typed("increment", increment, value=value)
    return value


if __name__ == "__main__":
    config = Config.from_mapping(
        bind=[sys.argv[1]],
        loglevel="ERROR",
        h2_max_concurrent_streams=10_000,
        keep_alive_max_requests=10**9,
    )
    app: Any = restate.app([service])
    asyncio.run(serve(app, config))
