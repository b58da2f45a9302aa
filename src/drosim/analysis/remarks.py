"""The warnings and notes of an analysis."""

from collections.abc import Iterable, Iterator

from drosim.base.errors import Remark, warn


class Remarks:
    """An analysis's warnings and notes.

    Each is kept once. Those from before the work are held back until that is sure to start.
    """

    def __init__(self) -> None:
        self._all: dict[Remark, None] = {}

    def __iter__(self) -> Iterator[Remark]:
        return iter(self._all)

    def hold(self, remarks: Iterable[Remark]) -> None:
        self._all |= dict.fromkeys(remarks)

    def tell_held(self) -> None:
        for remark in self._all:
            warn(remark)

    def tell(self, remark: Remark) -> None:
        if remark not in self._all:
            self._all[remark] = None
            warn(remark)
