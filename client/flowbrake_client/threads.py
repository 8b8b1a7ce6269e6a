"""Runs a handler that blocks, as one that uses an ORM does, off the event loop."""

import asyncio
import inspect
from collections.abc import Callable
from concurrent.futures import Executor
from contextvars import copy_context

from .messages import Step


async def call(handler: Callable[[Step], object], step: Step, threads: Executor) -> object:
    """The value of `handler(step)`, whether or not it is asynchronous."""
    if inspect.iscoroutinefunction(handler):
        return await handler(step)
    running = asyncio.get_running_loop().run_in_executor(threads, copy_context().run, _plainly, handler, step)
    try:
        value = await asyncio.shield(running)
    except asyncio.CancelledError:
        # A thread can't be stopped, and no other host may be given this record while it runs.
        await asyncio.wait([running])
        raise
    return await value if inspect.isawaitable(value) else value


def _plainly(handler: Callable[[Step], object], step: Step) -> object:
    try:
        return handler(step)
    except StopIteration as error:  # a future can't hold one, and would never end
        raise RuntimeError("The handler raised StopIteration.") from error
