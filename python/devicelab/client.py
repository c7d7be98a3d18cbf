"""A devicelab kernel in a child process, and the sockets to it.

jupyter_client's own clients run an event loop, which in a Python kernel loses messages at an interrupt.
"""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import TemporaryFile
from threading import Event, Thread
from typing import Any

import zmq
from jupyter_client.connect import write_connection_file
from jupyter_client.session import Session, new_id_bytes

from .launch import node_command, node_environment

Message = dict[str, Any]

POLL_SECONDS = 0.05
SHUTDOWN_SECONDS = 5
LOG_CHARACTERS = 2000


class KernelDied(Exception):
    pass


class Kernel:
    def __init__(self) -> None:
        self._session = Session(key=new_id_bytes(), digest_history_size=0)
        file, connection = write_connection_file(ip="127.0.0.1", key=self._session.key)
        self._connection_file = Path(file)
        self._log = TemporaryFile()  # noqa: SIM115
        # In a session of its own, since Jupyter interrupts Python's whole process group.
        self._process = subprocess.Popen(
            node_command("supervisor", file),
            env={**node_environment(), "JPY_PARENT_PID": str(os.getpid())},
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,
        )
        self._context = zmq.Context()
        self._sockets = {name: self._context.socket(zmq.DEALER) for name in ("shell", "control", "stdin")}
        self._sockets["iopub"] = self._context.socket(zmq.SUB)
        self._sockets["iopub"].subscribe(b"")
        for name, socket in self._sockets.items():
            socket.identity = self._session.bsession
            socket.connect(f"tcp://127.0.0.1:{dict(connection)[f'{name}_port']}")
        self._interrupted = False
        self._connected, self._stopping = Event(), Event()
        # By the id of a request.
        self._listeners: dict[str, Callable[[Message], None]] = {}
        self._reader = Thread(target=self._read_outputs, daemon=True)
        self._reader.start()

    def execute(
        self, content: Message, metadata: Message, on_late: Callable[[Message], None]
    ) -> Iterator[Message]:
        """Gives a cell's messages until it ends. Later ones, such as a type warning, go to `on_late`."""
        self._interrupted = False
        self._await_start()
        request = self._session.msg("execute_request", content, metadata=metadata)
        inbox: SimpleQueue[Message] = SimpleQueue()

        def listen(message: Message) -> None:
            if message["content"].get("execution_state") == "idle":
                self._listeners[request["msg_id"]] = on_late
            inbox.put(message)

        self._listeners[request["msg_id"]] = listen
        self._session.send(self._sockets["shell"], request)
        started = False
        while True:
            try:
                message = inbox.get(timeout=POLL_SECONDS)
                if message["content"].get("execution_state") == "idle":
                    break
                started = started or message["msg_type"] == "execute_input"
                yield message
            except Empty:
                self._check_alive()
                # Only now, so that a prompt comes after what was printed before it.
                yield from self._receive("stdin")
            # Before its cell has started, the kernel would have nothing to interrupt.
            if self._interrupted and started:
                self._interrupted = False
                self._send("control", "interrupt_request", {})
        # The replies repeat what the outputs have said.
        for channel in ("shell", "control", "stdin"):
            list(self._receive(channel))

    def interrupt(self) -> None:
        """Only sets a flag, so a signal handler may call it."""
        self._interrupted = True

    def answer(self, text: str) -> None:
        self._send("stdin", "input_reply", {"value": text})

    def stop(self) -> None:
        self._stopping.set()
        self._send("control", "shutdown_request", {"restart": False})
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(SHUTDOWN_SECONDS)
        self._process.kill()
        self._process.wait()
        self._reader.join()
        self._context.destroy(linger=0)
        self._log.close()
        self._connection_file.unlink(missing_ok=True)

    def _await_start(self) -> None:
        # What is published before the subscription arrives would be lost.
        while not self._connected.wait(POLL_SECONDS):
            self._check_alive()
            if self._interrupted:
                raise KeyboardInterrupt
        self._connection_file.unlink(missing_ok=True)

    def _check_alive(self) -> None:
        if self._process.poll() is not None:
            self._log.seek(0)
            log = self._log.read().decode(errors="replace")[-LOG_CHARACTERS:]
            raise KernelDied(f"devicelab's kernel ended, status {self._process.returncode}.\n{log}".strip())

    def _read_outputs(self) -> None:
        while not self._stopping.is_set():
            self._sockets["iopub"].poll(round(POLL_SECONDS * 1000))
            for message in self._receive("iopub"):
                self._connected.set()
                if listener := self._listeners.get(message["parent_header"].get("msg_id")):
                    listener(message)

    def _send(self, channel: str, kind: str, content: Message) -> None:
        self._session.send(self._sockets[channel], kind, content)

    def _receive(self, channel: str) -> Iterator[Message]:
        """Those that have arrived."""
        while message := self._session.recv(self._sockets[channel])[1]:
            yield message
