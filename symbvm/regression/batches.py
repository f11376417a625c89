"""Cut work on many rows into parts that fit in the processor's cache, or at least in memory."""

_NUMBERS = 1_000_000  # in each array of a part
_LEAST = 4  # items, below which products of matrices are slow


def batches(count: int, numbers_each: int) -> list[slice]:
    size = max(_NUMBERS // numbers_each, _LEAST)
    return [slice(start, start + size) for start in range(0, count, size)]
