"""The one cache. A loaded table makes it, and everything worked out from that table shares it.

A function under `@cached` is keyed on its arguments, so they must hold all that its result depends on. The first
argument is the result's owner: it carries the cache, and its results are dropped when it is. A result must therefore
not refer to its owner.
"""

from collections.abc import Callable, Generator, Hashable
from functools import wraps
from inspect import isgeneratorfunction
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

Function = TypeVar("Function", bound=Callable[..., Any])
Shelf = dict[Hashable, Any]


class Cache:
    def __init__(self) -> None:
        self._shelves: WeakKeyDictionary[object, dict[object, Shelf]] = WeakKeyDictionary()

    def shelf(self, owner: object, function: object, key: Hashable, keep: int) -> Shelf:
        """One function's results for one owner. If `key` is new, the oldest goes now, before the new takes memory."""
        shelves = self._shelves.get(owner)
        if shelves is None:
            shelves = self._shelves[owner] = {}
        shelf = shelves.setdefault(function, {})
        if key not in shelf and len(shelf) >= keep:
            del shelf[next(iter(shelf))]
        return shelf

    def clear(self) -> None:
        self._shelves.clear()

    def __len__(self) -> int:
        return sum(len(shelf) for shelves in self._shelves.values() for shelf in shelves.values())


def cached(keep: int = 256, unless: Callable[[Any], bool] | None = None) -> Callable[[Function], Function]:
    """Keep each owner's latest `keep` results, or none where `unless(owner)` says that they are too bulky.

    For a generator, what is kept is the value that it returns. One that is abandoned part way leaves nothing.
    """

    def decorate(function: Function) -> Function:
        def shelf_for(owner: Any, key: Hashable) -> Shelf:
            return {} if unless and unless(owner) else owner.cache.shelf(owner, function, key, keep)

        def recall(owner: Any, *key: Hashable) -> Any:
            shelf = shelf_for(owner, key)
            if key not in shelf:
                shelf[key] = function(owner, *key)
            return shelf[key]

        def recall_steps(owner: Any, *key: Hashable) -> Generator[Any, None, Any]:
            shelf = shelf_for(owner, key)
            if key not in shelf:
                shelf[key] = yield from function(owner, *key)
            return shelf[key]

        return cast(Function, wraps(function)(recall_steps if isgeneratorfunction(function) else recall))

    return decorate
