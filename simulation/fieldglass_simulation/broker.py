"""A real MQTT broker on loopback, for the demo alone: amqtt does not redeliver what was never acknowledged."""

import asyncio
import logging
import socket
import threading

from amqtt.broker import Broker


class LoopbackBroker:
    def __init__(self) -> None:
        for talkative in ("amqtt", "transitions"):
            logging.getLogger(talkative).setLevel(logging.CRITICAL)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port: int = probe.getsockname()[1]
        self._started, self._stop = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=(self._serve(),), name="broker", daemon=True)
        self._thread.start()
        self._started.wait(10)

    def close(self) -> None:
        self._stop.set()
        self._thread.join(2)

    async def _serve(self) -> None:
        broker = Broker(
            {
                "listeners": {"default": {"type": "tcp", "bind": f"127.0.0.1:{self.port}"}},
                "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
            }
        )
        await broker.start()
        self._started.set()
        while not self._stop.is_set():
            await asyncio.sleep(0.1)
        await broker.shutdown()
