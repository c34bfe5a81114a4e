"""A limit on a request's address and headers, which uvicorn would keep in memory at any size."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEAD_BYTES = 1_000_000


class Protocol(HttpToolsProtocol):
    _head_bytes = 0

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        is_whole = self.scope and "method" in self.scope  # set when the last header has come
        self._head_bytes = 0 if is_whole else self._head_bytes + len(data)
        if self._head_bytes > MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The headers are over the limit of {MAX_HEAD_BYTES:,} bytes.")
