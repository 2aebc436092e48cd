"""Occupancy models as a library: `read(...).fit(...).predict(...)`. It has no HTTP or SQL dependency."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from occupancy_models.local import InputError, analyse, load, read

__all__ = ["InputError", "analyse", "load", "read"]


def __getattr__(name: str) -> Any:
    """Import the public API lazily, so that the service can import submodules without loading JAX."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.local"), name)


def __dir__() -> list[str]:
    return __all__
