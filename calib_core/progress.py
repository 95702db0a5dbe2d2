"""Long work is a generator that pauses between short batches, so that it can report progress and be cancelled."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Progress:
    stage: str
    share: float


Steps = Generator[Progress, None, Result]


def each(stage: str, items: Sequence[Item], work: Callable[[Item], Result]) -> Steps[tuple[Result, ...]]:
    results = []
    for done, item in enumerate(items):
        yield Progress(stage, done / len(items))
        results.append(work(item))
    return tuple(results)


def in_turn(items: Sequence[Item], work: Callable[[Item], Steps[Result]]) -> Steps[tuple[Result, ...]]:
    """Like `each`, for work that reports its own progress."""
    results = []
    for item in items:
        results.append((yield from work(item)))
    return tuple(results)


def labelled(stage: str, shares: Generator[float, None, Result]) -> Steps[Result]:
    while True:
        try:
            yield Progress(stage, next(shares))
        except StopIteration as done:
            return done.value


def finish(steps: Steps[Result], report: Callable[[Progress], None] | None = None) -> Result:
    while True:
        try:
            progress = next(steps)
        except StopIteration as done:
            return done.value
        if report:
            report(progress)
