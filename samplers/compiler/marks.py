"""Decorators that mark a function for the compiler. They leave it as it is.

Compiled code cannot allocate or raise. Its arithmetic keeps its order, so a seed fixes the draws.
"""

from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


def step(function: F) -> F:
    """A function of two structs, compiled and cached on its own when a model first needs it.

    A Metropolis step returns the share of its proposals that it accepted.
    """
    return helper(function)


def helper(function: F) -> F:
    """A function that compiled code may call."""
    return _marked(function, "helper")


def inlined(function: F) -> F:
    """A helper that is always inlined, as the body of a loop over lanes must be."""
    return _marked(function, "inlined")


def primitive(function: Callable[..., Any]) -> Callable[..., Any]:
    """Emits instructions through LLVM's builder, its first argument, which callers leave out.

    The other arguments are converted to the types of their annotations.
    """
    return _marked(function, "primitive")


def overloaded(*functions: Callable[..., Any]) -> Callable[..., Any]:
    """Stands for the function whose first annotation is the type of the first argument."""

    def chosen() -> None: ...

    vars(chosen)["alternatives"] = functions
    return _marked(chosen, "overloaded")


def _marked(function: F, mark: str) -> F:
    vars(function)["compiled_as"] = mark
    return function
