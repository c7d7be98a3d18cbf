"""A devicelab kernel in a child process, and the sockets to it.

jupyter_client's own clients run an event loop, which in a Python kernel loses messages at an interrupt.
"""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import zmq
from jupyter_client.connect import write_connection_file
from jupyter_client.session import Session, new_id_bytes

from .launch import node_command, node_environment

Message = dict[str, Any]

POLL_MS = 50
SHUTDOWN_SECONDS = 5
LOG_CHARACTERS = 2000


class KernelDied(Exception):
    pass


class Kernel:
    def __init__(self) -> None:
        self._session = Session(key=new_id_bytes())
        self._connected = False
        self._interrupted = False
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
        self._context = context = zmq.Context()
        self._sockets = {name: context.socket(zmq.DEALER) for name in ("shell", "control", "stdin")}
        self._sockets["iopub"] = context.socket(zmq.SUB)
        self._sockets["iopub"].subscribe(b"")
        self._poller = zmq.Poller()
        for name, socket in self._sockets.items():
            socket.identity = self._session.bsession
            socket.connect(f"tcp://127.0.0.1:{dict(connection)[f'{name}_port']}")
            self._poller.register(socket, zmq.POLLIN)

    def execute(self, code: str, metadata: Message, allow_stdin: bool) -> Iterator[Message]:
        """Gives the messages that arrive until the cell ends, with those of earlier cells' timers."""
        self._interrupted = False
        self._await_start()
        content = {"code": code, "allow_stdin": allow_stdin, "stop_on_error": False}
        request = self._send("shell", "execute_request", content, metadata)
        started = ended = False
        while not ended:
            for message in self._receive():
                if message["parent_header"].get("msg_id") == request:
                    started = started or message["msg_type"] == "execute_input"
                    ended = ended or message["content"].get("execution_state") == "idle"
                yield message
            # Before its cell has started, the kernel would have nothing to interrupt.
            if self._interrupted and started:
                self._interrupted = False
                self._send("control", "interrupt_request", {})

    def interrupt(self) -> None:
        """Only sets a flag, so a signal handler may call it."""
        self._interrupted = True

    def answer(self, text: str) -> None:
        self._send("stdin", "input_reply", {"value": text})

    def stop(self) -> None:
        self._send("control", "shutdown_request", {"restart": False})
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(SHUTDOWN_SECONDS)
        self._process.kill()
        self._process.wait()
        self._context.destroy(linger=0)
        self._log.close()
        self._connection_file.unlink(missing_ok=True)

    def _await_start(self) -> None:
        # What is published before the subscription arrives would be lost.
        while not self._connected:
            if self._interrupted:
                raise KeyboardInterrupt
            self._connected = any(message["msg_type"] == "iopub_welcome" for message in self._receive())
        self._connection_file.unlink(missing_ok=True)

    def _send(self, channel: str, kind: str, content: Message, metadata: Message | None = None) -> str:
        message = self._session.msg(kind, content, metadata=metadata)
        self._session.send(self._sockets[channel], message)
        return str(message["msg_id"])

    def _receive(self) -> list[Message]:
        ready = [socket for socket, _ in self._poller.poll(POLL_MS)]
        if not ready and self._process.poll() is not None:
            self._log.seek(0)
            log = self._log.read().decode(errors="replace")[-LOG_CHARACTERS:]
            raise KernelDied(
                f"devicelab's kernel ended with status {self._process.returncode}.\n{log}".strip()
            )
        # Outputs first, so that a prompt comes after what was printed before it.
        output = self._sockets["iopub"]
        messages = [self._session.recv(socket)[1] for socket in ([output] if output in ready else ready)]
        return [message for message in messages if message]
