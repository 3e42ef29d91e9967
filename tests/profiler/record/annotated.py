"""An ordinary user of NVIDIA's nvtx package, for `weft record` to capture."""

import multiprocessing
import subprocess
import sys
import threading

import nvtx


def nest(who: str) -> None:
    with nvtx.annotate(f"{who} outer"):
        for step in range(3):
            with nvtx.annotate(f"{who} step {step}", domain="app", category="steps"):
                nvtx.push_range(f"{who} inner {step} é")
                nvtx.mark(f"{who} mark {step}")
                nvtx.pop_range()


def work(process: str) -> None:
    started = nvtx.start_range(f"{process} all")
    threads = [threading.Thread(target=nest, args=(f"{process} {i}",)) for i in range(3)]
    threads.append(threading.Thread(target=nvtx.end_range, args=(started,)))
    for thread in threads[:-1]:
        thread.start()
    for thread in threads[:-1]:
        thread.join()
    threads[-1].start()
    threads[-1].join()


def main() -> None:
    work("parent")
    children = [
        multiprocessing.get_context("fork").Process(target=work, args=("forked",)),
        multiprocessing.get_context("spawn").Process(target=work, args=("spawned",)),
    ]
    for child in children:
        child.start()
    subprocess.run([sys.executable, __file__, "executed"], check=True)
    for child in children:
        child.join()


if __name__ == "__main__":
    if len(sys.argv) > 1:
        work(sys.argv[1])
    else:
        main()
