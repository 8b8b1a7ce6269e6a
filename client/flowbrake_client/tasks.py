"""Runs endless coroutines together, without the exception group that a TaskGroup would raise at the host."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, NoReturn


async def first_error(*endless: Coroutine[Any, Any, NoReturn]) -> NoReturn:
    """Raises what the first of them raises, once the others have been canceled and have ended."""
    tasks = [asyncio.create_task(each) for each in endless]
    try:
        ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        ended.pop().result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def stop_soon(stop: Callable[[], Coroutine[Any, Any, None]], seconds: float) -> None:
    """In a task of its own, since aiokafka's `stop` may wait for a dead broker, or raise a CancelledError."""
    stopping = asyncio.create_task(stop())
    await asyncio.wait([stopping], timeout=seconds)
    stopping.cancel()
