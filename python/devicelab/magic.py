"""`%%devicelab`: cells of a Python notebook that run in one devicelab kernel."""

from __future__ import annotations

import atexit
import getpass
import shutil
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import no_var_expand

from .client import Kernel, KernelDied, Message
from .launch import PACKAGE

COURSE = PACKAGE / "notebooks"


class CellError(Exception):
    """Shown with the kernel's traceback in place of Python's. Like any error, it stops Run All."""

    def __init__(self, message: str, traceback: list[str]) -> None:
        super().__init__(message)
        self.traceback = traceback

    def _render_traceback_(self) -> list[str]:
        return self.traceback


class Magics:
    def __init__(self, shell: InteractiveShell) -> None:
        self.shell = shell
        self._kernel: Kernel | None = None
        self._cell_number = 0
        atexit.register(self.stop)

    @no_var_expand
    def run_cell(self, line: str, cell: str) -> None:
        """Runs the cell as TypeScript. Such cells share their variables, and may use devicelab's magics."""
        if line.strip():
            raise UsageError(f"%%devicelab takes nothing on its own line. Move this to the next line: {line}")
        kernel = self._kernel = self._kernel or Kernel()
        parent = getattr(self.shell, "parent_header", {})
        # The number and the first line make "cell 4, line 3" true of this notebook.
        self._cell_number = max(self._cell_number + 1, self.shell.displayhook.prompt_count)
        metadata = {"cellNumber": self._cell_number, "cellId": parent.get("metadata", {}).get("cellId")}
        allow_stdin = parent.get("content", {}).get("allow_stdin", True)
        request = {"code": f"\n{cell}", "allow_stdin": allow_stdin, "stop_on_error": False}
        error = None
        try:
            with on_interrupt(lambda *_: kernel.interrupt()):
                for message in kernel.execute(request, metadata, partial(self._relay_late, parent)):
                    if message["msg_type"] == "error":
                        error = message["content"]
                    elif message["msg_type"] == "input_request":
                        relay_prompt(kernel, message["content"])
                    else:
                        self._relay(message)
        except KernelDied as death:
            self.stop()
            text = f"{death}\nIts variables are lost. The next %%devicelab cell starts a new kernel."
            error = {"ename": "KernelDied", "evalue": text, "traceback": [text]}
        if error:
            # A notebook records the name of the class.
            raise type(error["ename"], (CellError,), {})(error["evalue"], error["traceback"])

    def run_line(self, line: str) -> None:
        """`%devicelab restart` ends devicelab's kernel, with its variables. Python's variables stay.

        `%devicelab copy FILE...` copies files of the course, such as models/fashion.onnx, that are not here.
        """
        command, *files = line.split() or [""]
        if command == "restart" and not files:
            self.stop()
            print("The next %%devicelab cell starts a new kernel.")
        elif command == "copy" and files:
            for file in files:
                copy_from_course(Path(file))
        else:
            raise UsageError(
                "%devicelab takes `restart` or `copy FILE...`. For TypeScript, start a cell with %%devicelab."
            )

    def stop(self) -> None:
        kernel, self._kernel = self._kernel, None
        if kernel:
            kernel.stop()

    def _relay_late(self, parent: Message, message: Message) -> None:
        """IPython would put it under whichever cell is running now. In a terminal there are no cells."""
        if host := getattr(self.shell, "kernel", None):
            host.session.send(host.iopub_socket, message["msg_type"], message["content"], parent=parent)
        else:
            self._relay(message)

    def _relay(self, message: Message) -> None:
        kind, content = message["msg_type"], message["content"]
        if kind == "stream":
            print(content["text"], end="", file=getattr(sys, content["name"]), flush=True)
        # A result is not returned, because IPython would hide that of a cell which ends in a semicolon.
        elif kind in ("execute_result", "display_data", "update_display_data"):
            self.shell.display_pub.publish(
                content["data"],
                content["metadata"],
                transient=content.get("transient"),
                update=kind == "update_display_data",
            )
        elif kind == "clear_output":
            self.shell.display_pub.clear_output(wait=content["wait"])


def load(shell: InteractiveShell) -> None:
    magics = Magics(shell)
    shell.magics_manager.register_function(magics.run_cell, "cell", "devicelab")
    shell.magics_manager.register_function(magics.run_line, "line", "devicelab")


def unload(shell: InteractiveShell) -> None:
    registered = shell.magics_manager.magics
    del registered["line"]["devicelab"]
    registered["cell"].pop("devicelab").__self__.stop()


def relay_prompt(kernel: Kernel, request: Message) -> None:
    try:
        with on_interrupt(signal.default_int_handler):
            kernel.answer((getpass.getpass if request["password"] else input)(request["prompt"]))
    except (KeyboardInterrupt, EOFError):
        kernel.interrupt()


def copy_from_course(file: Path) -> None:
    if file not in {path.relative_to(COURSE) for path in COURSE.rglob("*") if path.is_file()}:
        raise UsageError(f"The course has no file {file}. Name one such as models/fashion.onnx.")
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        # Renamed when whole, so that an interrupted copy is made again.
        Path(shutil.copyfile(COURSE / file, f"{file}.partial")).replace(file)


@contextmanager
def on_interrupt(handler: Callable[..., object]) -> Iterator[None]:
    """Only the main thread gets signals, and a subshell's cells run on another."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
