"""Values that a component derives once and that later runs reuse, such as quantised weights."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, Protocol


class ValueStore(Protocol):
    def load_value(self, key: str) -> Any:
        """Return the value of `key`, or None if it is absent or damaged."""

    def store_value(self, key: str, value: object) -> None: ...


# A run sets this during extraction. Without one, nothing is stored.
value_store: ContextVar[ValueStore | None] = ContextVar("value_store", default=None)
# Set while one job fits several folds of a cell. What a fold leaves in it may change only the speed of the later ones.
job_memo: ContextVar[dict[Any, Any] | None] = ContextVar("job_memo", default=None)


def load_or_compute[Value](key: str, compute_value: Callable[[], Value]) -> Value:
    """Return the stored value of `key`, or else compute and store it.

    `key` must name all that the value depends on, apart from the project's source.
    """
    store = value_store.get()
    if store is None:
        return compute_value()
    value = store.load_value(key)
    if value is None:
        value = compute_value()
        store.store_value(key, value)
    return value
