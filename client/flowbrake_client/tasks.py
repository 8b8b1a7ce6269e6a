"""Runs endless coroutines together, without the exception group that a TaskGroup would raise at the host."""

import asyncio
from collections.abc import Coroutine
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
