"""Names the argument whose type the compiled module has refused, since its own message only numbers them."""

import functools
import inspect
import os
import types
import typing
from collections.abc import Callable, Iterator
from typing import Any, ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_KINDS: dict[Any, tuple[Any, str]] = {
    float: (typing.SupportsFloat, "a number"),
    str: (str, "a string"),
    os.PathLike[str]: (os.PathLike, "a path"),
    types.NoneType: (types.NoneType, "None"),
}


def explained(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Looks at the annotations only after a refusal, so whatever can be converted still is."""

    @functools.wraps(function)
    def wrapper(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        try:
            return function(*args, **kwargs)
        except TypeError as error:
            if "incompatible function arguments" in str(error):
                for mistake in _mistakes(
                    function, inspect.signature(function).bind(*args, **kwargs).arguments
                ):
                    raise TypeError(mistake) from None
            raise

    return wrapper


def explain_methods(*classes: type) -> None:
    for owner in classes:
        for name, member in list(vars(owner).items()):
            if name.startswith("_") and name != "__init__":
                continue
            if isinstance(member, classmethod):
                setattr(owner, name, classmethod(explained(member.__func__)))
            elif inspect.isfunction(member):
                setattr(owner, name, explained(member))


def _mistakes(function: Callable[..., Any], arguments: dict[str, Any]) -> Iterator[str]:
    given = [(name, value, function.__annotations__.get(name)) for name, value in arguments.items()]
    for name, field in getattr(type(arguments.get("self")), "__dataclass_fields__", {}).items():
        given.append((name, getattr(arguments["self"], name), field.type))
    for name, value, hint in given:
        allowed = typing.get_args(hint) if isinstance(hint, types.UnionType) else (hint,)
        kinds = [_KINDS[each] for each in allowed if each in _KINDS]
        if len(kinds) == len(allowed) and not any(isinstance(value, kind) for kind, _ in kinds):
            yield f"{name} must be {' or '.join(words for _, words in kinds)}, not {value!r:.80}"
