"""Runs a connection's calls on CPU tensors in the order of issue."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from datetime import timedelta
from queue import SimpleQueue
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch.futures import Future

from weft import _collectives
from weft.torch.calls import wait_for_pending
from weft.torch.connection import Connection

NO_TIMEOUT = timedelta(0)
"""What PyTorch passes to Work.wait for none. The group's timeout still holds."""


def timeout_error(timeout: timedelta) -> dist.DistBackendError:
    return dist.DistBackendError(
        f"the call has not finished within {timeout.total_seconds():g} s, and goes on. The "
        "group's own timeout will name the rank that it waits for."
    )


class _FinishedWork(dist.Work):  # type: ignore[misc]
    """For a blocking call, whose caller wants no more than this."""

    def wait(self, timeout: timedelta = NO_TIMEOUT) -> bool:
        return True

    def is_completed(self) -> bool:
        return True


FINISHED = _FinishedWork()


class HostWork(dist.Work):  # type: ignore[misc]
    """A call that may not have run yet."""

    def __init__(self, queue: "HostQueue", job: Callable[[], None], results: Sequence[Tensor]):
        super().__init__()
        self._queue = queue
        self._job: Callable[[], None] | None = job
        self._results = results
        self._error: BaseException | None = None
        self._promises: deque[Future[None]] = deque()
        self._unfinished = threading.Lock()  # An Event would cost more than a small call.
        self._unfinished.acquire()

    def run(self) -> None:
        assert self._job is not None
        try:
            self._job()
        except BaseException as error:
            self._error = error
        self._job = None
        self._unfinished.release()
        self._keep_promises()
        if isinstance(self._error, KeyboardInterrupt | SystemExit):
            raise self._error

    def wait(self, timeout: timedelta = NO_TIMEOUT) -> bool:
        if not timeout:
            self._queue.help_until(self)
        if self._job is not None:
            if not self._unfinished.acquire(timeout=timeout.total_seconds() if timeout else -1):
                raise timeout_error(timeout)
            self._unfinished.release()
        if self._error is not None:
            raise self._error
        return True

    def is_completed(self) -> bool:
        return self._job is None

    def is_success(self) -> bool:
        return self._job is None and self._error is None

    def exception(self) -> BaseException | None:
        return self._error

    def result(self) -> list[Tensor]:
        self.wait()
        return list(self._results)

    def get_future(self) -> Future[list[Tensor]]:
        promise: Future[None] = Future()
        # C++ callers, such as DDP, would take set_exception's error for a value. They do see one
        # that a callback raises.
        future: Future[list[Tensor]] = promise.then(lambda _: self.result())
        self._promises.append(promise)
        if self._job is None:
            self._keep_promises()
        return future

    def _keep_promises(self) -> None:
        while self._promises:
            try:
                promise = self._promises.popleft()
            except IndexError:  # The other thread has taken it.
                return
            promise.set_result(None)


class HostQueue:
    """Its thread runs asynchronous calls. A thread that waits for one runs it if it comes first.

    A call that a future's callback issues runs at once, ahead of the queue. It thus has the same
    place on every rank, and the callback may wait for it, as DDP's PowerSGD hook does.
    """

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._works: deque[HostWork] = deque()
        self._running = threading.Lock()
        self._runner: int | None = None
        self._current: HostWork | None = None
        self._wakings: SimpleQueue[bool] = SimpleQueue()
        self._thread: threading.Thread | None = None

    def submit(
        self,
        call: Callable[..., None],
        arguments: Sequence[Any],
        results: Sequence[Tensor],
        is_async: bool,
    ) -> dist.Work:
        if not is_async and not self._works and self._running.acquire(False):
            try:
                self.connection.run(call, arguments)
            finally:
                self._running.release()
            return FINISHED
        wait_for_pending(arguments)
        work = self.enqueue(lambda: self.connection.run(call, arguments), results)
        if not is_async:
            work.wait()
        return work

    def enqueue(self, job: Callable[[], None], results: Sequence[Tensor]) -> HostWork:
        work = HostWork(self, job, results)
        if self._runner == threading.get_ident():
            work.run()
            return work
        if self._thread is None:
            name = f"weft {self.connection.name}"
            self._thread = threading.Thread(target=self._serve, name=name, daemon=True)
            self._thread.start()
        self._works.append(work)
        self._wakings.put(True)
        return work

    def help_until(self, work: HostWork) -> None:
        """Runs the queue up to `work`, unless another thread is at it: that spares two wakings."""
        while not work.is_completed() and self._running.acquire(False):
            try:
                if not work.is_completed():
                    self._run_next()
            finally:
                self._running.release()

    def finish(self) -> None:
        """Waits for all that has been issued."""
        if self._thread is not None:
            self.enqueue(lambda: None, ()).wait()

    def close(self, reason: str) -> None:
        """Aborts what is unfinished."""
        current = self._current
        if self._works or (current is not None and not current.is_completed()):
            self.connection.abort(reason)
        if self._thread is not None:
            self._wakings.put(False)
            if self._thread is not threading.current_thread():
                self._thread.join()
            self._thread = None
        self.connection.close()

    def _run_next(self) -> None:
        self._runner = threading.get_ident()
        self._current = self._works[0]
        try:
            self._works.popleft().run()
        finally:
            self._runner = self._current = None

    def _serve(self) -> None:
        _collectives.name_thread(threading.current_thread().name)
        torch.set_grad_enabled(False)
        while self._wakings.get():
            with self._running:
                if self._works:
                    self._run_next()
