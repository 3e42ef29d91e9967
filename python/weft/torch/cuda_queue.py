"""Queues a connection's calls on CUDA tensors. No GPU has run this file yet: see docs/gpu.md."""

import contextlib
import threading
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch.futures import Future

from weft import _collectives
from weft.torch.calls import tensors_in, wait_for_pending
from weft.torch.connection import Connection
from weft.torch.host_queue import FINISHED, NO_TIMEOUT, HostQueue, HostWork, timeout_error

# How much later than its deadline a stuck call is noticed. Each look costs a few CUDA calls.
_WATCH_INTERVAL_S = 1.0


class CudaWork(dist.Work):  # type: ignore[misc]
    """As with NCCL, `wait` makes the current stream wait, and the host only if given a timeout."""

    def __init__(self, stream: torch.cuda.Stream, results: Sequence[Tensor]) -> None:
        super().__init__()
        self._stream = stream
        self._results = results
        self.queuing: HostWork | None = None
        """For a message: the host's part, which has set the events once it has finished."""
        self.end = torch.cuda.Event()
        self.watched_end: _collectives.Event | None = None

    def wait(self, timeout: timedelta = NO_TIMEOUT) -> bool:
        if self.queuing is not None:
            self.queuing.wait(timeout)
        torch.cuda.current_stream(self._stream.device).wait_event(self.end)
        if timeout and not self._ends_within(timeout.total_seconds()):
            raise timeout_error(timeout)
        return True

    def is_completed(self) -> bool:
        if self.queuing is not None and not self.queuing.is_success():
            return self.queuing.is_completed()
        return self._ends_within(0)

    def result(self) -> list[Tensor]:
        return list(self._results)

    def get_future(self) -> Future[list[Tensor]]:
        if self.queuing is not None:
            self.queuing.wait()
        # It records an event on the current stream, which those who use its value wait for.
        future: Future[list[Tensor]] = Future(devices=[self._stream.device])
        with torch.cuda.stream(self._stream):
            future.set_result(self.result())
        return future

    def _ends_within(self, seconds: float) -> bool:
        try:
            return self.watched_end is None or self.watched_end.wait_for(seconds)
        except _collectives.Error as error:
            raise dist.DistBackendError(str(error)) from None


class CudaQueue:
    """A blocking call goes on the current stream, and an asynchronous one on a stream of its own.

    The library keeps them in the order of issue. A thread watches the calls' ends, since the
    library's deadline holds only for a wait of its own, and PyTorch's waits are CUDA's.
    """

    def __init__(self, connection: Connection, *, for_messages: bool) -> None:
        self.connection = connection
        self._device = torch.device("cuda", connection.gpu)
        self._stream = torch.cuda.Stream(self._device, priority=-1)
        # Connecting waits for the peer, which isend and irecv must not.
        self._host = HostQueue(connection) if for_messages else None
        self._issuing = threading.Lock()  # Backward passes have threads of their own.
        self._latest_end: _collectives.Event | None = None
        self._closing = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="weft watcher", daemon=True)
        self._watcher.start()

    def submit(
        self,
        call: Callable[..., None],
        arguments: Sequence[Any],
        results: Sequence[Tensor],
        is_async: bool,
    ) -> dist.Work:
        current = torch.cuda.current_stream(self._device)
        if not is_async:
            self._queue_on(current, call, arguments)
            return FINISHED
        wait_for_pending(arguments)
        inputs_ready = current.record_event()
        work = CudaWork(self._stream, results)

        def queue() -> None:
            self._stream.wait_event(inputs_ready)
            work.watched_end = self._queue_on(self._stream, call, arguments)
            work.end.record(self._stream)
            # The caller may free them at once. Their memory is then kept until this call has ended.
            for tensor in tensors_in(arguments):
                tensor.record_stream(self._stream)

        if self._host is None:
            queue()
        else:
            work.queuing = self._host.enqueue(queue, ())
        return work

    def finish(self) -> None:
        """Blocks the host until all that has been issued has ended."""
        if end := self._latest_end:
            self.connection.run(lambda _: end.synchronize(), ())

    def close(self, reason: str) -> None:
        """Aborts what is unfinished."""
        with contextlib.suppress(_collectives.Error):  # Then it has been aborted already.
            if self._latest_end is not None and not self._latest_end.wait_for(0):
                self.connection.abort(reason)
        self._closing.set()
        if self._watcher is not threading.current_thread():
            self._watcher.join()
        self._latest_end = None
        if self._host is not None:
            self._host.close(reason)
        self.connection.close()

    def _queue_on(
        self, stream: torch.cuda.Stream, call: Callable[..., None], arguments: Sequence[Any]
    ) -> _collectives.Event | None:
        """Returns its end, unless a graph captures it."""
        with self._issuing, torch.cuda.device(self._device), torch.cuda.stream(stream):
            comm = self.connection.open()
            comm.use_stream(stream.cuda_stream)
            self.connection.run(call, arguments)
            if torch.cuda.is_current_stream_capturing():
                return None
            self._latest_end = comm.record()
            return self._latest_end

    def _watch(self) -> None:
        # Past the deadline the library aborts the group: its kernels end, and the next call raises.
        with contextlib.suppress(_collectives.Error):
            watched = None
            while not self._closing.wait(_WATCH_INTERVAL_S):
                # The deadline runs while one and the same event is asked.
                if watched is None or watched.wait_for(0):
                    watched = self._latest_end
