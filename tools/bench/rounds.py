"""Timing in interleaved rounds, so that a machine whose speed wanders slows all contenders alike."""

import time
from collections.abc import Callable, Hashable, Mapping
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)
CALLS_IN_TURN = 3
# Thread pools spin for a while after a call, which would be charged to the next contender.
SECONDS_FOR_THREADS_TO_SLEEP = 0.05


def time_in_turns(
    contenders: Mapping[Key, Callable[[], object]], rounds: int, threads: int, least_turn_ms: float = 0
) -> dict[Key, list[float]]:
    """Each contender's least time in ms in each round."""
    times: dict[Key, list[float]] = {key: [] for key in contenders}
    for number in range(rounds):
        for key in list(contenders)[:: 1 if number % 2 == 0 else -1]:
            time.sleep(SECONDS_FOR_THREADS_TO_SLEEP if threads > 1 else 0)
            calls: list[float] = []
            turn_ends = time.perf_counter() + least_turn_ms / 1e3
            while len(calls) < CALLS_IN_TURN or time.perf_counter() < turn_ends:
                start = time.perf_counter()
                contenders[key]()
                calls.append(1e3 * (time.perf_counter() - start))
            times[key].append(min(calls))
    return times
