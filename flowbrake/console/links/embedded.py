"""With no broker: the engine runs in this process, and its outbox feeds the history."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Final

from flowbrake.console.access import NO_WORKSPACE
from flowbrake.console.errors import CannotServe, Refused
from flowbrake.console.history import History, Record
from flowbrake.console.inputs import Input, command_input, platform_command, publishing_commands
from flowbrake.console.links import require_own_history
from flowbrake.console.news import News
from flowbrake.printable import printable
from flowbrake.processors.commands.command import Rejection
from flowbrake.processors.model.port import Json, Output
from flowbrake.streams.embedded.live import EngineStopped, LiveEngine
from flowbrake.streams.embedded.runtime import ENGINE_FOLDER
from flowbrake.streams.naming import Condemned

SOURCE: Final = "outbox"


class EmbeddedLink:
    def __init__(self, engine: LiveEngine) -> None:
        self._engine = engine

    async def send(self, workspace: str, inputs: Sequence[Input]) -> None:
        lanes = dict.fromkeys(each.lane for each in inputs)
        try:
            await asyncio.gather(
                *(self._engine.submit(lane, [each.value for each in inputs if each.lane == lane]) for lane in lanes)
            )
        except EngineStopped as error:
            raise Refused(503, "The server is stopping: send this again when it is back.") from error

    async def send_platform(self, platform: Json, source: str) -> list[str]:
        command = platform_command(platform, source)
        await self.send(NO_WORKSPACE, [command_input(command)])
        return [command["id"]]

    async def install_platform(self, platform: Json) -> None:
        await self._engine.set_platform(platform)

    def why_unready(self) -> None:
        """Never: an engine that fails ends the process."""

    async def publish(self, workspace_file: Json, retime: bool) -> None:
        try:
            await self._engine.install(workspace_file)
        except Rejection as rejection:
            raise CannotServe(printable(f"The workspace file can't be published: {rejection}.")) from rejection
        if retime:
            commands = publishing_commands(workspace_file, retime)
            await self.send(workspace_file["workspace"], [command_input(command) for command in commands])


@asynccontextmanager
async def open_embedded(
    folder: Path, history: History, news: News, condemned: Condemned, set_clock_back: bool
) -> AsyncIterator[EmbeddedLink]:
    require_own_history(history, {SOURCE})
    if history.positions() and not (folder / ENGINE_FOLDER).exists():
        # A new engine would number its outputs from 1, and the history would pass them over as repeats.
        raise CannotServe(f"{folder / ENGINE_FOLDER} is missing: restore the whole data folder, or use another --data.")
    loop = asyncio.get_running_loop()

    def deliver(outputs: list[tuple[int, Output]]) -> None:
        grown = history.fold(Record(SOURCE, number, topic, event) for number, (topic, _, event, _) in outputs)
        loop.call_soon_threadsafe(news.announce, grown)

    async with LiveEngine(folder, deliver, condemned, set_clock_back) as engine:
        yield EmbeddedLink(engine)
