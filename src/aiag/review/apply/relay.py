"""The one way out of the sandbox: its port 5432 leads to the throwaway server."""

import os
import shlex
import socket
import struct
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from aiag.review.rehearsal.privileges import MIGRATOR

HOST, PORT = "127.0.0.1", 5432

_DOOR = ".aiag-relay"
# A socket stays in the network in which it was opened. So this opens the port within the
# sandbox, and hands it to the relay outside.
_OPEN_PORT = (
    f"import socket as s; port = s.create_server(('{HOST}', {PORT})); door = s.socket(s.AF_UNIX); "
    f"door.connect('{_DOOR}'); s.send_fds(door, [b'.'], [port.fileno()])"
)
_ASKS_FOR_ENCRYPTION = {struct.pack("!I", code) for code in (80877103, 80877104)}  # SSL and GSS.
_MAX_STARTUP_BYTES = 10_000


class Relay:
    """Connects each client as the unprivileged role and to `database`, whichever it asks for."""

    def __init__(self, sandbox_folder: Path, server_socket: Path, database: str) -> None:
        self.connections = 0
        self._door, self._server, self._database = sandbox_folder / _DOOR, server_socket, database
        self._sockets = ExitStack()

    @staticmethod
    def opening_command() -> str:
        """What must run first in the sandbox, in its folder. A container has its own Python."""
        python = f"command -v {shlex.quote(sys.executable)} || echo python3"
        return f'"$({python})" -I -S -c {shlex.quote(_OPEN_PORT)}'

    def __enter__(self) -> Self:
        self._door.unlink(missing_ok=True)
        door = self._keep(socket.socket(socket.AF_UNIX))
        folder = os.open(self._door.parent, os.O_RDONLY)
        self._sockets.callback(os.close, folder)
        door.bind(f"/proc/self/fd/{folder}/{_DOOR}")  # Its own path may be too long for a socket.
        door.listen()
        _in_thread(lambda: self._accept(door))
        return self

    def __exit__(self, *_: object) -> None:
        self._sockets.close()

    def _keep(self, opened: socket.socket) -> socket.socket:
        self._sockets.enter_context(opened)
        self._sockets.callback(_shut_down, opened)  # Wakes the thread that waits on it.
        return opened

    def _accept(self, door: socket.socket) -> None:
        with door.accept()[0] as opener:
            for descriptor in socket.recv_fds(opener, 1, 1)[1]:
                port = self._keep(socket.socket(fileno=descriptor))
                while True:
                    self._serve_in_thread(port.accept()[0])

    def _serve_in_thread(self, client: socket.socket) -> None:
        def serve() -> None:
            with client, socket.socket(socket.AF_UNIX) as server:
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if startup := self._read_startup(client):
                    server.connect(str(self._server))
                    server.sendall(startup)
                    self.connections += 1
                    _in_thread(lambda: _pump(server, client))
                    _pump(client, server)

        _in_thread(serve)

    def _read_startup(self, client: socket.socket) -> bytes | None:
        """Return the client's first message, with our role and database in place of its own."""
        while True:
            size = int.from_bytes(client.recv(4, socket.MSG_WAITALL)) - 4
            if not 4 <= size <= _MAX_STARTUP_BYTES:
                return None
            message = client.recv(size, socket.MSG_WAITALL)
            if message not in _ASKS_FOR_ENCRYPTION:
                break
            client.sendall(b"N")
        protocol, parts = message[:4], message[4:].split(b"\0")
        if not protocol.startswith(b"\0\3"):  # Such as a request to cancel a query.
            return None
        asked = dict(zip(parts[::2], parts[1::2], strict=False))
        asked |= {b"user": MIGRATOR.encode(), b"database": self._database.encode()}
        fields = b"".join(b"%b\0%b\0" % pair for pair in asked.items() if pair[0])
        return struct.pack("!I", len(fields) + 9) + protocol + fields + b"\0"


def _pump(source: socket.socket, sink: socket.socket) -> None:
    try:
        while data := source.recv(65536):
            sink.sendall(data)
    finally:
        _shut_down(sink)


def _shut_down(opened: socket.socket) -> None:
    with suppress(OSError):
        opened.shutdown(socket.SHUT_RDWR)


def _in_thread(work: Callable[[], None]) -> None:
    def until_closed() -> None:
        with suppress(OSError):
            work()

    threading.Thread(target=until_closed, daemon=True).start()
