"""The Faust app of one worker."""

import asyncio
import time
from typing import Any, Final

import faust
import mode
from faust.types import TP, Message, StreamT

from flowbrake.state.store import StoreError
from flowbrake.streams.kafka.faust_app.assignor import Assignor
from flowbrake.streams.kafka.faust_app.consumer import Consumer, Transport
from flowbrake.streams.kafka.faust_app.table import Table, Tables
from flowbrake.streams.kafka.fetching import Delivery
from flowbrake.streams.kafka.standbys import Standbys
from flowbrake.streams.kafka.tenure import Resources, Tenure
from flowbrake.streams.kafka.topics import CHANGELOG, declared

_ASSIGNMENT: Final = "its group to assign partitions"


class Untouched(faust.Schema):  # type: ignore[type-arg]
    def loads_key(self, app: Any, message: Message, **_: Any) -> Any:
        return message.key

    def loads_value(self, app: Any, message: Message, **_: Any) -> Any:
        return message.value


class App(faust.App):
    assignor: Assignor
    consumer: Consumer

    class BootStrategy(faust.app.BootStrategy):
        enable_web = False  # it would show the table to anyone, and a setting alone can be overridden
        enable_kafka_producer = False  # each partition has its own

    def __init__(self, resources: Resources, session_seconds: float, standbys: int) -> None:
        connection = resources.connection
        super().__init__(
            connection.group,
            broker=[f"kafka://{server}" for server in connection.servers],
            broker_session_timeout=session_seconds,
            env={},  # or variables as common as APP_VERSION and WEB_PORT would override these settings
            PartitionAssignor=Assignor,
            Table=Table,
            TableManager=Tables,
            agent_supervisor=mode.CrashingSupervisor,  # not restarted in place
            table_standby_replicas=0,  # the assignor adds them
            topic_allow_declare=False,
            topic_disable_leader=True,
            web_enabled=False,
            loop=asyncio.get_running_loop(),
        )
        self.resources = resources
        self.deliveries: asyncio.Queue[Delivery] = asyncio.Queue()
        self.tenure: Tenure | None = None
        self.standbys, self._standbys_wanted = Standbys(resources), standbys
        self._inherits: frozenset[int] = frozenset()
        resources.metrics.standbys_wanted.set(standbys)
        self.finalize()
        self.transport = Transport(self.conf.broker, self)

        # Faust assigns topics together only if every worker reads the same ones.
        inputs = [connection.topic(name) for name, topic in declared().items() if topic.lane]
        self.agent(self.topic(*inputs, schema=Untouched(), acks=False), name="inputs")(_fill_lanes)
        changelog = self.topic(connection.topic(CHANGELOG), schema=Untouched(), acks=False)
        self.Table("state", partitions=resources.layout.partitions, changelog_topic=changelog)
        self._expect_assignment()

    async def start_fetcher(self) -> None:
        """Faust leaves this to its own recovery."""
        await self._fetcher.maybe_start()

    def roles_in(self, assigned: set[TP]) -> tuple[set[int], set[int]]:
        """The partitions to own, and those to keep warm."""
        followed = {tp.partition for tp in assigned if self.assignor.is_standby(tp)}
        return {tp.partition for tp in assigned} - followed, followed

    def tend_standbys(self) -> None:
        """Often. A worker that has caught up with the partitions that are meant for it asks the group for them."""
        self.standbys.show_gauges()
        if self._inherits and self._inherits <= self.standbys.current and self.tenure and self.tenure.recovered:
            self._inherits = frozenset()
            self.consumer.rebalance()

    def begin_tenure(self, partitions: set[int]) -> None:
        self.resources.watchdog.forget(_ASSIGNMENT)
        self._inherits = self.assignor.inherits
        self.tenure = Tenure(self.resources, partitions, self.deliveries.put_nowait, self.assignor.group_format)

    async def end_tenure(self) -> None:
        tenure, self.tenure = self.tenure, None
        if tenure:
            self._expect_assignment()
            await tenure.close()
            while not self.deliveries.empty():
                self.deliveries.get_nowait()

    def _expect_assignment(self) -> None:
        """The group may first have to wait out a dead member's session."""
        self.resources.watchdog.expect(_ASSIGNMENT, time.monotonic() + self.conf.broker_session_timeout)

    async def _on_partitions_revoked(self, revoked: Any) -> None:
        flowing = self.tenure.flowing if self.tenure else set()
        await self.end_tenure()  # Faust skips its own steps where the assignment was empty
        if self._standbys_wanted:
            try:
                positions = self.resources.folder.positions()
            except StoreError as error:  # aiokafka would log it, and join all the same
                self.resources.fail(error)
            else:
                self.assignor.ask_for_standbys(self._standbys_wanted, flowing | self.standbys.current, positions)
        await super()._on_partitions_revoked(revoked)

    def _init_fixups(self) -> list[Any]:
        """Faust would set Django up wherever DJANGO_SETTINGS_MODULE is set."""
        return []

    def _create_directories(self) -> None:
        """Faust keeps nothing on disk."""


async def _fill_lanes(deliveries: StreamT[Delivery]) -> None:
    async for delivery in deliveries:
        delivery.accept()


class Worker(faust.Worker):
    def __init__(self, app: App) -> None:
        super().__init__(app, quiet=True, override_logging=False, redirect_stdouts=False, loop=app.loop)
        self.spinner = None

    def install_signal_handlers(self) -> None:
        """The process has its own. Faust's would also open a debugger on SIGUSR2."""

    def _setproctitle(self, info: str, *, ident: str = "") -> None:
        """The process keeps its command line."""
