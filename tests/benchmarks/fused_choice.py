"""The fused ops on the path that the library chooses, against the better of the two."""

from harness import FUSED_OPS, Session

LINKS = ["unpaced", "1GB/s", "100MB/s"]
# By M. Short calls are noisier, and get more rounds.
ROUNDS = {32: 101, 64: 61, 128: 41, 256: 21, 512: 15, 1024: 11, 2048: 9, 4096: 9}


def run(session: Session) -> None:
    session.table("Op", "Link", *(f"M = {m}" for m in ROUNDS))
    ratios = []
    for op in FUSED_OPS:
        for link in LINKS:
            cells = []
            for m, rounds in ROUNDS.items():
                flags = ["--shape", f"{m},1024,1024", "-n", rounds, "-w", 0, "--no-trace"]
                pacing = [] if link == "unpaced" else ["--link", link]
                result = session.weft("bench", op, *flags, *pacing)["results"][0]
                # Timing the chosen path a second time would only add noise.
                chosen_us = result[f"{result['path']}_us"]
                ratios.append(min(result["unfused_us"], result["fused_us"]) / chosen_us)
                cells.append(f"{ratios[-1]:.2f}")
                if result["path"] == "fused":
                    cells[-1] += " F"
            session.row(f"`{op}`", link, *cells)
    session.figure(
        "The better path's time / the chosen one's, at worst", min(ratios), "at least", 0.97
    )
