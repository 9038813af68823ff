"""Converts the values of numpy, pandas and database libraries.

None of them is imported. If a value of a library exists, the application has loaded that library.
"""

import functools
import operator
import sys
from collections.abc import Iterable
from typing import Any

from ._converters import Converter
from ._errors import Unconvertible
from ._iterables import Allowance


class MissingNumber(float):
    """A gap in a column of floats. It crosses as null, or as NaN where only a float will do."""


_MISSING_NUMBER = MissingNumber("nan")


def is_data_frame(value: object) -> bool:
    return _is(type(value), "pandas", "DataFrame")


def _is(kind: type, module: str, *names: str) -> bool:
    classes = (getattr(sys.modules.get(module), name, None) for name in names)
    return any(isinstance(one, type) and issubclass(kind, one) for one in classes)


def _distinct(names: Iterable[str]) -> list[str]:
    """A join can give two columns one name. The second `id` becomes `id_1`, as in SQLAlchemy."""
    names = list(names)
    taken = set(names)
    if len(taken) == len(names):
        return names
    distinct: dict[str, None] = {}
    for name in names:
        number, new = 0, name
        while new in distinct or (number > 0 and new in taken):
            number += 1
            new = f"{name}_{number}"
        distinct[new] = None
    return list(distinct)


def _record(names: Iterable[str], values: Iterable[object]) -> dict[str, object]:
    return dict(zip(_distinct(names), values, strict=True))


def _array(allowance: Allowance, array: Any) -> Any:
    """A numpy scalar or array as Python's own numbers and lists."""
    kind, names = array.dtype.kind, array.dtype.names
    if array.ndim > 0:
        allowance.spend(2 * array.size)
    if names:
        return list(array) if array.ndim > 0 else {name: array[name] for name in names}
    if kind in "mM" and array.dtype.name.endswith(("[ns]", "[ps]", "[fs]", "[as]")):
        # numpy would give a bare count of nanoseconds.
        array = array.astype(f"{kind}8[us]")
    if kind == "f" and array.dtype.itemsize != 8:
        # Through its digits, so that a float32 of 0.1 is not 0.10000000149011612.
        array = array.astype(str).astype(float)
    return array.tolist()


def _cells(allowance: Allowance, column: Any) -> list[Any]:
    """The values of a pandas column or index."""
    if _is(type(column), "pandas", "MultiIndex"):
        return allowance.draw(column)
    gap = None
    if column.dtype.kind == "f":
        gap = _MISSING_NUMBER
        cells = _array(allowance, column.to_numpy())
    else:
        allowance.spend(2 * len(column))
        cells = column.tolist()
    missing = column.isna().tolist()
    return [gap if is_gap else cell for cell, is_gap in zip(cells, missing, strict=True)]


def _labels(index: Any, *, is_column: bool = False) -> list[tuple[str, Any]]:
    """The levels of an index by name, without one that only numbers the rows.

    A column that was filtered or sorted keeps the numbers of its table's rows, in any order.
    """

    def numbers_rows(level: Any) -> bool:
        is_unnamed = level.name is None and level.dtype.kind in "iu"
        return is_unnamed and (
            is_column or level.equals(sys.modules["pandas"].RangeIndex(len(level)))
        )

    levels = map(index.get_level_values, range(index.nlevels))
    unnamed = "index" if index.nlevels == 1 else "level_{}"
    return [
        (unnamed.format(at) if level.name is None else _column_name(level.name), level)
        for at, level in enumerate(levels)
        if not numbers_rows(level)
    ]


def _column_name(label: object) -> str:
    parts = label if isinstance(label, tuple) else [label]
    return "_".join(text for text in map(str, parts) if text)


def _records(allowance: Allowance, columns: list[tuple[str, Any]], count: int) -> list[Any]:
    names = _distinct(name for name, _ in columns)
    allowance.spend(count * (2 + sum(len(name) + 3 for name in names)))
    cells = [_cells(allowance, column) for _, column in columns]
    rows = zip(*cells, strict=True) if cells else [()] * count
    return [dict(zip(names, row, strict=True)) for row in rows]


def _frame(allowance: Allowance, frame: Any) -> list[Any]:
    columns = [(_column_name(label), column) for label, column in frame.items()]
    # `set_index(..., drop=False)` leaves the same values in a column.
    labels = [
        (name, level)
        for name, level in _labels(frame.index)
        if not any(name == other and level.array.equals(one.array) for other, one in columns)
    ]
    return _records(allowance, labels + columns, len(frame))


def _series(allowance: Allowance, series: Any) -> object:
    index, is_column = series.index, series.name not in (None, "count", "proportion")
    counts = series.name in ("count", "proportion") and index.name is None
    labels = (
        [("index", index)] if counts and index.nlevels == 1 else _labels(index, is_column=is_column)
    )
    if not labels:
        return _cells(allowance, series)
    is_text = index.nlevels == 1 and index.dtype.kind == "O"
    if is_text and index.is_unique and all(isinstance(label, str) for label in index):
        return dict(zip(index, _cells(allowance, series), strict=True))
    name = "value" if series.name is None else _column_name(series.name)
    return _records(allowance, [*labels, (name, series)], len(series))


def _pandas_rule(kind: type, allowance: Allowance) -> Converter | None:
    if _is(kind, "pandas", "DataFrame"):
        return functools.partial(_frame, allowance)
    if _is(kind, "pandas", "Series"):
        return functools.partial(_series, allowance)
    if _is(kind, "pandas", "Index") or _is(kind, "pandas.api.extensions", "ExtensionArray"):
        return functools.partial(_cells, allowance)
    if is_missing(kind):
        return lambda missing: None
    if _is(kind, "pandas", "Timestamp"):
        return operator.methodcaller("to_pydatetime", warn=False)
    if _is(kind, "pandas", "Timedelta"):
        return operator.methodcaller("to_pytimedelta")
    return str if _is(kind, "pandas", "Period", "Interval") else None


def _mapped_columns(instance: Any) -> dict[str, object]:
    """The columns of an ORM object that its query selected.

    A relationship is never followed, even if it happens to be loaded. It could lead to every row of
    the database, and whether it is loaded depends on what else the session has done.
    """
    state = sys.modules["sqlalchemy"].inspect(instance)
    names = [
        column.key
        for column in state.mapper.column_attrs
        if not column.key.startswith("_")
        and not column.deferred
        and (column.key in state.dict or column.key in state.expired_attributes or not state.key)
    ]
    if (state.detached or state.async_session) and not all(name in state.dict for name in names):
        problem = f"is a {type(instance).__name__} whose columns have expired and cannot be loaded"
        advice = "refresh it after the commit, or make the session with expire_on_commit=False"
        raise Unconvertible(f"{problem}; {advice}")
    return {name: getattr(instance, name) for name in names}


def _cursor(allowance: Allowance, cursor: Any, has_rows: object) -> object:
    return allowance.draw(cursor) if has_rows else {"rowcount": cursor.rowcount}


def _database_rule(kind: type, allowance: Allowance) -> Converter | None:
    if _is(kind, "sqlalchemy", "Row"):
        return lambda row: _record(row._fields, row)
    if _is(kind, "sqlalchemy", "RowMapping"):
        return lambda row: _record(row.keys(), row.values())
    if _is(kind, "sqlite3", "Row"):
        return lambda row: _record(row.keys(), row)
    if _is(kind, "sqlalchemy", "CursorResult"):
        return lambda result: _cursor(allowance, result, result.returns_rows)
    if _is(kind, "sqlite3", "Cursor"):
        return lambda cursor: _cursor(allowance, cursor, cursor.description)
    return _mapped_columns if hasattr(kind, "_sa_class_manager") else None


def rule_for(kind: type, allowance: Allowance) -> Converter | None:
    """How to convert the values of a type, if it is one of a library's."""
    if _is(kind, "numpy", "generic", "ndarray"):
        return functools.partial(_array, allowance)
    # Iterating over a table of Polars or Arrow would give its columns without their names.
    if _is(kind, "polars", "DataFrame"):
        return lambda frame: allowance.draw(frame.iter_rows(named=True))
    if _is(kind, "pyarrow", "Table", "RecordBatch", "Array", "ChunkedArray"):
        return operator.methodcaller("to_pylist")
    if _is(kind, "pydantic.v1", "BaseModel"):
        return operator.methodcaller("dict", by_alias=True)
    return _pandas_rule(kind, allowance) or _database_rule(kind, allowance)


def is_row(kind: type) -> bool:
    return _is(kind, "sqlalchemy", "Row") or _is(kind, "sqlite3", "Row")


def is_missing(kind: type) -> bool:
    return kind is MissingNumber or _is(kind, "pandas.api.typing", "NaTType", "NAType")


def is_series(kind: type) -> bool:
    return _is(kind, "pandas", "Series")
