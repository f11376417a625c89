"""`Struct`: named fields in a block of memory that Python and compiled code both use.

Compiled code gets a struct as one pointer. Numba would spread a tuple of arrays over hundreds of
arguments at every call, and most of its time would go to compiling those.
"""

import ctypes
from typing import Annotated, Any, ClassVar, NamedTuple, dataclass_transform, get_args, get_origin

import numpy as np


class ArrayOf(NamedTuple):
    """A C-contiguous array. Compiled code does not check an index, nor count one from the end."""

    element: Any  # a NumPy type, or a kind of `Struct`
    dimensions: int = 1


WIDTH = 8
LANES = np.dtype([("lanes", "f8", WIDTH)])

Lanes = Annotated[Any, LANES]  # WIDTH numbers that are added and multiplied as one
Vector = Annotated[np.ndarray, ArrayOf(np.float64)]
Matrix = Annotated[np.ndarray, ArrayOf(np.float64, 2)]
Matrices = Annotated[np.ndarray, ArrayOf(np.float64, 3)]
Indices = Annotated[np.ndarray, ArrayOf(np.uint32)]
LaneVector = Annotated[np.ndarray, ArrayOf(LANES)]


def kind_of(annotation: Any) -> Any:
    """What an annotation means to the compiler."""
    if get_origin(annotation) is list:
        return ArrayOf(get_args(annotation)[0])
    return get_args(annotation)[1] if get_origin(annotation) is Annotated else annotation


@dataclass_transform(kw_only_default=True)
class Struct:
    """Fields are numbers, arrays, structs or lists of structs. Compiled code sets only numbers.

    A number or a struct's address takes one word. An array takes its address and then its shape.
    """

    layout: ClassVar[dict[str, tuple[int, Any]]]  # each field's first word, and its kind
    _size: ClassVar[int]
    _defaults: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        cls.layout, cls._size = {}, 0
        for name, annotation in cls.__annotations__.items():
            kind = kind_of(annotation)
            cls.layout[name] = cls._size, kind
            cls._size += 1 + (kind.dimensions if isinstance(kind, ArrayOf) else 0)
        cls._defaults = {name: vars(cls)[name] for name in cls.layout if name in vars(cls)}
        for name in cls._defaults:
            delattr(cls, name)

    def __init__(self, **fields: Any) -> None:
        memory = (ctypes.c_char * (8 * self._size))()
        words = memoryview(memory).cast("B")
        vars(self).update(
            address=ctypes.addressof(memory), _whole=words.cast("q"), _real=words.cast("d")
        )
        fields = self._defaults | fields
        if fields.keys() != self.layout.keys():
            raise TypeError(f"{type(self).__name__} takes the fields {', '.join(self.layout)}.")
        for name, value in fields.items():
            setattr(self, name, value)

    def __getattr__(self, name: str) -> Any:
        """Only numbers are looked up here, as compiled code may have changed them."""
        if name not in self.layout:
            raise AttributeError(name)
        word, kind = self.layout[name]
        return self._real[word] if kind is float else self._whole[word]

    def __setattr__(self, name: str, value: Any) -> None:
        word, kind = self.layout[name]
        if kind is float:
            self._real[word] = float(value)
            return
        if kind in (int, bool):
            self._whole[word] = int(value)
            return
        vars(self)[name] = value  # which keeps its memory alive
        if isinstance(kind, ArrayOf):
            if isinstance(value, list):
                value = np.array([each.address for each in value], np.int64)
                vars(self)[f"_{name}"] = value
            elif (value.dtype, value.ndim) != kind or not value.flags.c_contiguous:
                raise TypeError(f"{name} must be a contiguous {kind}.")
            for offset, number in enumerate((value.ctypes.data, *value.shape)):
                self._whole[word + offset] = number
        else:
            self._whole[word] = value.address
