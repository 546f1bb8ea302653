"""lsptape for an agent of your own: see docs/api.md.

Every hook imports this package, so the API is loaded only when one of its names is used.
"""

# ruff: noqa: F405
TYPE_CHECKING = False
if TYPE_CHECKING:
    from .recorder.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'lsptape' has no attribute {name!r}")
        from .recorder import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return __all__


__all__ = ["Answer", "AsyncSession", "Decision", "LsptapeError", "Session", "Tool", "Verdict"]
