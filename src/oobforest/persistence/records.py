"""Plain records as JSON, with their arrays of numbers set apart."""

import dataclasses
import datetime
import decimal
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.ensemble.deferred import Deferred
from oobforest.sampling.samplers import Sampler

_TIMES = {kind.__name__: kind for kind in (datetime.datetime, datetime.date, datetime.time)}


def to_json(value: Any, arrays: dict[str, Array]) -> Any:
    """Anything that JSON lacks becomes an object with one key, which names its kind."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple):
        items = [to_json(item, arrays) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    if isinstance(value, dict):
        return {"dict": [[to_json(key, arrays), to_json(item, arrays)] for key, item in value.items()]}
    if isinstance(value, Sampler):
        return {"Sampler": {name: to_json(item, arrays) for name, item in value.describe().items()}}
    if isinstance(value, Deferred):
        return {"Deferred": {"value": to_json(value.value, arrays)}}
    if dataclasses.is_dataclass(value):
        return {
            type(value).__name__: {
                field.name: to_json(getattr(value, field.name), arrays) for field in dataclasses.fields(value)
            }
        }
    if isinstance(value, np.ndarray) and value.dtype.kind in "iuf":
        arrays[str(len(arrays))] = value
        return {"array": str(len(arrays) - 1)}
    if isinstance(value, np.ndarray):
        return {"labels": [value.dtype.str, to_json(value.tolist(), arrays)]}
    if hasattr(value, "__array__") or isinstance(value, range | set):
        return to_json(list(value), arrays)
    for name, kind in _TIMES.items():
        if isinstance(value, kind):
            return {name: value.isoformat()}
    if isinstance(value, decimal.Decimal):
        return {"decimal": str(value)}
    raise ValueError(
        f"A model file cannot hold {value!r}, which is a {type(value).__name__}. "
        "Make such labels text, or use pickle."
    )


def from_json(value: Any, arrays: dict[str, Array], records: dict[str, Any]) -> Any:
    """`records` holds the only classes that a file may ask for."""
    if isinstance(value, list):
        return [from_json(item, arrays, records) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind in records:
        return records[kind](**{name: from_json(item, arrays, records) for name, item in content.items()})
    if kind in _TIMES:
        return _TIMES[kind].fromisoformat(content)
    builders: dict[str, Any] = {
        "tuple": tuple,
        "dict": dict,
        "decimal": decimal.Decimal,
        "array": lambda name: arrays[name].copy(),
        "labels": lambda pair: np.array(pair[1], pair[0]),
    }
    return builders[kind](from_json(content, arrays, records))
