"""Conversion between a model and named NumPy arrays, so that no model needs pickle.

Array names are dotted paths of dataclass fields. After changing the fields of a stored dataclass,
or their meaning, increment `recommender.models.MODEL_FORMAT_VERSION`.
"""

from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any, get_origin, get_type_hints

import numpy as np
from scipy.sparse import csr_matrix

_CSR_ATTRIBUTES = ("data", "indices", "indptr", "shape")


def flatten_to_arrays(value: Any, prefix: str = "") -> dict[str, np.ndarray]:
    """Return the arrays in `value`, a tree of dataclasses, lists and CSR matrices, by path."""
    children: Iterable[tuple[str | int, Any]]
    if is_dataclass(value):
        children = ((field.name, getattr(value, field.name)) for field in fields(value))
    elif isinstance(value, csr_matrix):
        children = ((name, getattr(value, name)) for name in _CSR_ATTRIBUTES)
    elif isinstance(value, list):
        children = enumerate(value)
    else:
        return {prefix.removesuffix("."): np.asarray(value)}

    arrays: dict[str, np.ndarray] = {}
    for name, child in children:
        arrays |= flatten_to_arrays(child, f"{prefix}{name}.")
    return arrays


def restore_from_arrays(value_type: Any, arrays: Mapping[str, np.ndarray], prefix: str = "") -> Any:
    """Build a `value_type` from `arrays`, the result of `flatten_to_arrays`.

    A dataclass with a list field defines `get_item_types`, which receives the preceding fields
    as keyword arguments and returns the type of each list item.
    """
    if value_type is csr_matrix:
        data, indices, indptr, shape = (arrays[prefix + name] for name in _CSR_ATTRIBUTES)
        return csr_matrix((data, indices, indptr), tuple(shape))
    if not hasattr(value_type, "__dataclass_fields__"):
        return arrays[prefix.removesuffix(".")]

    field_values: dict[str, Any] = {}
    for name, field_type in get_type_hints(value_type).items():
        if get_origin(field_type) is list:
            field_values[name] = [
                restore_from_arrays(item_type, arrays, f"{prefix}{name}.{index}.")
                for index, item_type in enumerate(value_type.get_item_types(**field_values))
            ]
        else:
            field_values[name] = restore_from_arrays(field_type, arrays, f"{prefix}{name}.")
    return value_type(**field_values)
