"""Timing beside a peer, and the table that every benchmark prints."""

import time
from typing import NamedTuple


class Row(NamedTuple):
    """One cost, ours and the peer's, in the same unit. Lower is better."""

    job: str
    unit: str
    ours: float
    peer_name: str = ""
    peer: float | None = None


def best_seconds(*jobs, repeats=5):
    """The best time of each job. Jobs take turns, so that a slow spell hits them alike."""
    best = [float("inf")] * len(jobs)
    for _ in range(repeats):
        for index, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def print_table(rows):
    print("| Job | Unit | fogm-adapt | Peer | Peer's | Ratio |\n|---|---|--:|---|--:|--:|")
    for job, unit, ours, peer_name, peer in rows:
        versus = " | " if peer is None else f"{number(peer)} | {peer / ours:,.1f}×"
        print(f"| {job} | {unit} | {number(ours)} | {peer_name} | {versus} |", flush=True)
