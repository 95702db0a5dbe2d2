"""Long work is a generator that pauses between short batches, so that it can report progress and be cancelled."""

from collections.abc import Callable, Generator, Hashable, Sequence
from dataclasses import dataclass
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Progress:
    stage: str
    share: float


Steps = Generator[Progress, None, Result]


def each(stage: str, items: Sequence[Item], work: Callable[[Item], Result]) -> Steps[list[Result]]:
    results = []
    for done, item in enumerate(items):
        yield Progress(stage, done / len(items))
        results.append(work(item))
    return results


def labelled(stage: str, shares: Generator[float, None, Result]) -> Steps[Result]:
    while True:
        try:
            yield Progress(stage, next(shares))
        except StopIteration as done:
            return done.value


def once(owner: object, name: str, key: Hashable, steps: Callable[[], Steps[Result]]) -> Steps[Result]:
    """Keep the latest result under `name` on `owner`, and reuse it while `key` stays the same."""
    kept = vars(owner).setdefault("_once", {})
    if name not in kept or kept[name][0] != key:
        kept.pop(name, None)
        kept[name] = key, (yield from steps())
    return kept[name][1]


def finish(steps: Steps[Result], report: Callable[[Progress], None] | None = None) -> Result:
    while True:
        try:
            progress = next(steps)
        except StopIteration as done:
            return done.value
        if report:
            report(progress)
