"""Reads tensors from a PyTorch checkpoint, without PyTorch and without running what it names."""

import io
import pickle
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from drosim.base.arrays import Doubles
from drosim.base.errors import InputError, raise_if_out_of_memory, shown

_STORAGES = {"FloatStorage": "<f4", "DoubleStorage": "<f8"}
_LARGEST_MEMBER = 2**24


class _Call(dict[Any, Any]):
    """Stands for any class or function of the pickle. It only keeps what it is given."""

    name = ""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: object) -> None:
        pass


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[_Call]:
        return type("Call", (_Call,), {"name": name})

    def persistent_load(self, identity: object) -> Any:
        return identity


def read_tensors(path: Path, section: str, names: Iterable[str]) -> dict[str, Doubles]:
    """Reads the named tensors of a checkpoint, as flat arrays of floats."""
    try:
        with zipfile.ZipFile(path) as archive:
            (index,) = (name for name in archive.namelist() if name.endswith("/data.pkl"))

            def member(name: str) -> bytes:
                full = index.removesuffix("data.pkl") + name
                if archive.getinfo(full).file_size > _LARGEST_MEMBER:
                    raise ValueError("a member is too large")
                return archive.read(full)

            tensors = _Reader(io.BytesIO(member("data.pkl"))).load()[section]
            found = {}
            for name in names:
                call = tensors[name]
                call = call.arguments[0] if call.name == "_rebuild_parameter" else call
                (_, storage, key, *_), first, (size,), (stride,), *_ = call.arguments
                values = np.frombuffer(member(f"data/{key}"), _STORAGES[storage.name])
                found[name] = values[first::stride][:size].astype(np.float64)
            return found
    except Exception as error:  # a pickle fails in any way
        raise_if_out_of_memory(error)
        raise InputError(
            f"{path} is not a flyvis checkpoint, or is damaged ({shown(error)}). Those are "
            "PyTorch files named like chkpt_00000."
        ) from error
