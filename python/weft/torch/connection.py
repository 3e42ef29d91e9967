"""One of the library's communicators, made through PyTorch's store when it is first needed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

import torch.distributed as dist

from weft import _collectives
from weft.torch.options import Options


@dataclass(eq=False)
class Connection:
    """One thread at a time may use it. Any thread may abort it."""

    store: dist.Store
    name: str
    rank: int
    global_ranks: Sequence[int]
    gpu: int
    """-1 for CPU tensors."""
    timeout: timedelta
    options: Options
    _comm: _collectives.Communicator | None = field(default=None, init=False)
    _failure: str | None = field(default=None, init=False)

    def open(self) -> _collectives.Communicator:
        if self._comm is None:
            self._raise_failure()
            on_host = self.gpu < 0
            try:
                self._comm = _collectives.Communicator(
                    self,
                    self.name,
                    self.rank,
                    self.global_ranks,
                    self.options.host_backend if on_host else self.options.gpu_backend,
                    self.gpu,
                    self.timeout,
                    self.options.paced_link_bytes_per_s if on_host else 0,
                )
            except _collectives.Error as error:
                self._failure = str(error)
                raise dist.DistBackendError(self._failure) from None
        return self._comm

    def run(self, call: Callable[..., None], arguments: Sequence[object]) -> None:
        try:
            call(self._comm or self.open(), *arguments)
        except _collectives.Error as error:
            raise dist.DistBackendError(str(error)) from None

    def abort(self, reason: str) -> None:
        self._failure = self._failure or reason
        if comm := self._comm:
            comm.abort(reason)

    def close(self) -> None:
        self._failure = f"the process group {self.name} has been destroyed."
        self._comm = None

    def _raise_failure(self) -> None:
        if self._failure:
            raise dist.DistBackendError(self._failure)

    # The library's view of the store. It polls, so an abort also ends a wait for peers.

    def set(self, key: str, value: str) -> None:
        self.store.set(key, value)

    def get(self, key: str) -> str | None:
        self._raise_failure()
        return self.store.get(key).decode() if self.store.check([key]) else None
