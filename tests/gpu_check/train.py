"""Trains a small transformer on one GPU, and prints its median step as JSON."""

import argparse
import json
import statistics
import time

import torch

WARM_UP_STEPS = 10
MEASURED_STEPS = 30


class Job:
    def __init__(self) -> None:
        torch.manual_seed(0)
        layer = torch.nn.TransformerEncoderLayer(1024, 16, 4096, batch_first=True)
        self.model = torch.nn.TransformerEncoder(layer, 8).to("cuda", torch.bfloat16)
        self.optimizer = torch.optim.AdamW(self.model.parameters(), lr=1e-5)
        self.batch = torch.randn(16, 1024, 1024, dtype=torch.bfloat16).pin_memory()
        self.upload = torch.cuda.Stream()

    def step_us(self) -> float:
        start = time.perf_counter()
        with torch.cuda.stream(self.upload):
            batch = self.batch.to("cuda", non_blocking=True)
        torch.cuda.current_stream().wait_stream(self.upload)
        self.model(batch).square().mean().backward()
        self.optimizer.step()
        self.optimizer.zero_grad()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) * 1e6

    def median_step_us(self, steps: int) -> float:
        return statistics.median(self.step_us() for _ in range(steps))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace", help="afterwards, save torch.profiler's trace of as many steps")
    trace = parser.parse_args().trace
    job = Job()
    job.median_step_us(WARM_UP_STEPS)
    with torch.cuda.nvtx.range("measured"):
        step_us = job.median_step_us(MEASURED_STEPS)
    if trace:
        with torch.profiler.profile() as profile:
            job.median_step_us(MEASURED_STEPS)
        profile.export_chrome_trace(trace)
    print(json.dumps({"step_us": step_us}, separators=(",", ":")))


if __name__ == "__main__":
    main()
