"""What CUDA calls are ordered after, on stand-ins for streams. It shows nothing about a GPU."""

import contextlib
import threading
from types import SimpleNamespace

import pytest
import torch
from weft.torch import cuda_queue


class Event:
    after = frozenset()

    def record(self, stream):
        self.after = frozenset(stream.after)


class Stream:
    """`after` names the work that is sure to have ended before whatever is queued next."""

    def __init__(self, device=None, priority=0):
        self.device, self.after, self.cuda_stream = device, set(), self

    def record_event(self):
        (event := Event()).record(self)
        return event

    def wait_event(self, event):
        self.after |= event.after


@pytest.fixture
def cuda(monkeypatch):
    default, chosen = Stream(), threading.local()

    @contextlib.contextmanager
    def use(stream):
        chosen.stream = stream
        yield
        chosen.stream = default

    stand_in = SimpleNamespace(
        Stream=Stream,
        Event=Event,
        stream=use,
        current_stream=lambda device=None: getattr(chosen, "stream", default),
        device=contextlib.nullcontext,
        is_current_stream_capturing=lambda: False,
    )
    monkeypatch.setattr(cuda_queue, "torch", SimpleNamespace(cuda=stand_in, device=torch.device))
    return stand_in


class Connection:
    """It is its own communicator, and connects once `peer_has_come` is set."""

    gpu, name = 0, "stand-in"

    def __init__(self):
        self.peer_has_come = threading.Event()

    def open(self):
        self.peer_has_come.wait()
        return self

    def use_stream(self, stream):
        self.stream = stream

    def run(self, call, arguments):
        call(self, *arguments)

    def record(self):
        return SimpleNamespace(wait_for=lambda seconds: True)

    def close(self):
        pass


@pytest.mark.parametrize("kind", ["blocking", "asynchronous", "message"])
def test_a_call_follows_its_input_and_precedes_its_reader(cuda, kind):
    connection, caller, tensor, users = Connection(), cuda.current_stream(), torch.ones(1), []
    tensor.record_stream = users.append
    queue = cuda_queue.CudaQueue(connection, for_messages=kind == "message")

    def call(comm, _):
        assert comm.stream is cuda.current_stream(), "Its copies would be on another stream."
        assert "input" in comm.stream.after and "later work" not in comm.stream.after
        comm.stream.after.add("call")

    caller.after.add("input")
    if kind != "message":
        connection.peer_has_come.set()
    work = queue.submit(call, ([tensor],), [tensor], kind != "blocking")
    caller.after.add("later work")
    assert ("call" in caller.after) == (kind == "blocking")
    assert work.is_completed() == (kind != "message")
    connection.peer_has_come.set()
    work.wait()
    assert "call" in caller.after
    assert users == ([] if kind == "blocking" else [connection.stream])
    queue.close("")
