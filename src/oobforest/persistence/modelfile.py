"""A model file: a signature, a JSON header, arrays of numbers, and a SHA-256 of all that."""

import hashlib
import json
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.runtime.files import replacing

VERSION = 2
SIGNATURE = b"oobforest model\n"
_DIGEST_SIZE = hashlib.sha256().digest_size


def write_model(path: str | os.PathLike[str], header: dict[str, Any], arrays: dict[str, Array]) -> None:
    arrays = {
        name: np.ascontiguousarray(array, array.dtype.newbyteorder("<")) for name, array in arrays.items()
    }
    listed = [{"name": name, "type": array.dtype.str, "shape": array.shape} for name, array in arrays.items()]
    line = json.dumps({"version": VERSION} | header | {"arrays": listed}).encode() + b"\n"
    digest = hashlib.sha256()
    with replacing(path) as file:
        for piece in cast(list[bytes], [SIGNATURE, line, *(array.data for array in arrays.values())]):
            digest.update(piece)
            file.write(piece)
        file.write(digest.digest())


@contextmanager
def read_model(path: str | os.PathLike[str]) -> Iterator[tuple[dict[str, Any], dict[str, Array]]]:
    """Whatever the caller then finds wrong with the contents is reported as damage."""
    with open(path, "rb") as file:
        if file.read(len(SIGNATURE)) != SIGNATURE:
            raise ValueError(f"{path} is not an oobforest model file, or its start is damaged.")
        line = file.readline()
        body = np.fromfile(file, np.uint8)
    digest = hashlib.sha256(SIGNATURE + line)
    digest.update(body[:-_DIGEST_SIZE].data)
    if digest.digest() != body[-_DIGEST_SIZE:].tobytes():
        raise ValueError(f"{path} is damaged: it was cut short or altered after it was saved.")
    try:
        header = json.loads(line)
        if header["version"] <= VERSION:
            yield header, _arrays(header["arrays"], body)
            return
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged: {error}.") from error
    raise ValueError(
        f"{path} has format version {header['version']}, and this release reads up to {VERSION}. "
        "Upgrade oobforest."
    )


def _arrays(listed: list[dict[str, Any]], body: Array) -> dict[str, Array]:
    arrays, start = {}, 0
    for entry in listed:
        dtype = np.dtype(entry["type"])
        if dtype.kind not in "iuf" or min(entry["shape"]) < 0:
            raise ValueError(f"{entry['name']} is not an array of numbers")
        arrays[entry["name"]] = np.frombuffer(body, dtype, math.prod(entry["shape"]), start).reshape(
            entry["shape"]
        )
        start += arrays[entry["name"]].nbytes
    return arrays
