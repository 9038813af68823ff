"""What tools really return: the values of numpy, pandas, SQLAlchemy and the standard library."""

import array
import collections
import dataclasses
import datetime as dt
import fractions
import io
import itertools
import math
import os
import sqlite3
import subprocess
import sys
import time
import types
import typing
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

import attrs
import numpy as np
import pandas as pd
import pydantic
import pydantic.v1
import pytest
import runsdk
import sqlalchemy as sa
from sqlalchemy import orm

NOON = dt.datetime(2027, 7, 1, 12)
NOON_IN_BERLIN = dt.datetime(2027, 7, 1, 10, tzinfo=dt.UTC)


@pytest.fixture(scope="module")
def runtime():
    with runsdk.Runtime(keys=[b"\1" * 32], limits={"value_bytes": 100_000}) as opened:
        yield opened


def returning(make, annotation=Any):
    def f() -> annotation:
        return make()

    return {"f": f}


@pytest.fixture
def crossed(value_of):
    """What a script in Berlin gets from a function that returns `make()`."""

    def cross(make, annotation=Any):
        functions = returning(make, annotation)
        return value_of("return f()", functions=functions, time_zone="Europe/Berlin")

    return cross


@pytest.fixture
def refusal(runtime):
    return lambda *how: runtime.run_sync("await f()", functions=returning(*how)).error.message


class Point(NamedTuple):
    x: int
    y: float = 0.5


class Sale(pydantic.BaseModel):
    city: str
    total: float | None


def sales():
    return pd.DataFrame({"city": ["Ulm", "Ulm", "Bonn"], "total": [1.5, 2.0, math.nan]})


SALES = [
    {"city": "Ulm", "total": 1.5},
    {"city": "Ulm", "total": 2},
    {"city": "Bonn", "total": None},
]

VALUES = [
    (lambda: [np.int8(1), np.uint64(2**63), np.bool_(True), np.str_("a")], [1, 2**63, True, "a"]),
    (lambda: [np.float32(0.1), np.float64(0.2), np.longdouble(0.5)], [0.1, 0.2, 0.5]),
    (lambda: np.array([[0.1, 2]], np.float32), [[0.1, 2]]),
    (lambda: np.array(7), 7),
    (lambda: np.ma.array([1, 2], mask=[0, 1]), [1, None]),
    (lambda: np.array([NOON, "NaT"], "datetime64[ns]"), [NOON_IN_BERLIN, None]),
    (lambda: [np.datetime64("2027-07-01"), np.timedelta64(10**9, "ns")], ["2027-07-01", "PT1S"]),
    (lambda: np.array([(1, "a")], [("id", int), ("tag", "U1")]), [{"id": 1, "tag": "a"}]),
    (lambda: {np.int64(1): np.int64(2)}, {1: 2}),
    (sales, SALES),
    (lambda: sales().iloc[[2, 0]], [{"index": 2, **SALES[2]}, {"index": 0, **SALES[0]}]),
    (lambda: sales().total.iloc[[1, 0]], [2, 1.5]),
    (lambda: pd.Series({2027: 5}), [{"index": 2027, "value": 5}]),
    (lambda: pd.Series([0, 0]).value_counts(), [{"index": 0, "count": 2}]),
    (lambda: sales().iloc[:0], []),
    (lambda: sales().set_index("city"), SALES),
    (lambda: sales().set_index("city", drop=False), SALES),
    (lambda: sales().describe().loc[["max"]], [{"index": "max", "total": 2}]),
    (
        lambda: sales()[:2].groupby("city").agg({"total": ["min", "max"]}),
        [{"city": "Ulm", "total_min": 1.5, "total_max": 2}],
    ),
    (lambda: pd.DataFrame([[1, 2, 3]], columns=["a", "a", 0]), [{"a": 1, "a_1": 2, "0": 3}]),
    (
        lambda: pd.DataFrame({"id": [2**53 + 1], "share": np.float32(0.1), "at": NOON}),
        [{"id": 2**53 + 1, "share": 0.1, "at": NOON_IN_BERLIN}],
    ),
    (lambda: sales().total, [1.5, 2, None]),
    (lambda: sales().iloc[2], SALES[2]),
    (lambda: sales().city.value_counts(), {"Ulm": 2, "Bonn": 1}),
    (lambda: sales().set_index("city").total, SALES),
    (lambda: pd.Series([5], pd.Index([2027], name="year")), [{"year": 2027, "value": 5}]),
    (lambda: pd.Series([5], [NOON], name="n"), [{"index": NOON_IN_BERLIN, "n": 5}]),
    (lambda: sales()[:1].groupby(["city", "total"]).size(), [{**SALES[0], "value": 1}]),
    (lambda: [sales().city.unique(), sales().columns], [["Ulm", "Bonn"], ["city", "total"]]),
    (
        lambda: [pd.Series([1, None], dtype=t) for t in ("Int64", "Float32", "category")],
        [[1, None]] * 3,
    ),
    (
        lambda: [pd.NA, pd.NaT, pd.Timedelta(seconds=1), pd.Period("2027-07")],
        [None, None, "PT1S", "2027-07"],
    ),
    (lambda: [pd.Timestamp(NOON), pd.Timestamp(NOON_IN_BERLIN)], [NOON_IN_BERLIN] * 2),
    (lambda: list(sales()[:1].itertuples(index=False)), SALES[:1]),
    (lambda: [Point(1), (1, 2)], [{"x": 1, "y": 0.5}, [1, 2]]),
    (
        lambda: [range(2), map(str, [1]), (n for n in [3]), collections.deque([4])],
        [[0, 1], ["1"], [3], [4]],
    ),
    (
        lambda: [view() for view in ({"a": 1}.keys, {"a": 1}.values, {"a": 1}.items)],
        [["a"], [1], [["a", 1]]],
    ),
    (lambda: itertools.groupby("aab"), [["a", ["a", "a"]], ["b", ["b"]]]),
    (lambda: [iter("ab")] * 2, [["a", "b"]] * 2),
    (lambda: pydantic.v1.create_model("Old", a=1)(), {"a": 1}),
    (lambda: attrs.make_class("Made", ["a"])(array.array("i", [1])), {"a": [1]}),
    (lambda: types.SimpleNamespace(a=1, _hidden=2), {"a": 1}),
    (
        lambda: [io.BytesIO(b"a"), collections.UserString("b"), fractions.Fraction(1, 4)],
        [b"a", "b", 0.25],
    ),
]


@pytest.mark.parametrize(("make", "expected"), VALUES)
def test_a_value_crosses_as_its_user_thinks_of_it(crossed, make, expected):
    assert crossed(make) == expected


@pytest.mark.parametrize(
    ("annotation", "make", "expected"),
    [
        (pd.DataFrame, sales, SALES),
        (list, sales, SALES),
        (list[Sale], sales, SALES),
        (list[Sale] | None, sales, SALES),
        (typing.Sequence[Sale], sales, SALES),
        (Sale, lambda: sales().iloc[2], SALES[2]),
        (list[float | None] | None, lambda: sales().set_index("city").total, [1.5, 2, None]),
        (dict[int, int], lambda: pd.Series([5], [2027]), {2027: 5}),
        (tuple[int, float, bool], lambda: (np.int64(1), np.float32(0.1), np.True_), [1, 0.1, True]),
        (list[dt.datetime | None], lambda: [pd.NaT, pd.Timestamp(NOON)], [None, NOON_IN_BERLIN]),
        (pydantic.AwareDatetime, lambda: NOON, NOON_IN_BERLIN),
        (dt.datetime, lambda: "2027-07-01 12:00:00", NOON_IN_BERLIN),
        (list[int] | list[str], lambda: iter("ab"), ["a", "b"]),
        (list[str], lambda: iter([Path("a"), Path("b")]), ["a", "b"]),
        (list[Point], lambda: [Point(1), (2, 3)], [{"x": 1, "y": 0.5}, {"x": 2, "y": 3}]),
        (set[Point], lambda: {Point(1)}, [{"x": 1, "y": 0.5}]),
        (dict[Point, int], lambda: {Point(1): 2}, [({"x": 1, "y": 0.5}, 2)]),
        (Point | str, lambda: "none", "none"),
        (tuple[int, float], lambda: Point(1), [1, 0.5]),
        (dict[int, Any], lambda: {1: iter([Point(1)])}, {1: [{"x": 1, "y": 0.5}]}),
    ],
)
def test_a_value_takes_the_shape_of_its_annotation(crossed, annotation, make, expected):
    assert crossed(make, annotation) == expected


def test_a_named_tuple_is_declared_as_the_object_that_it_becomes(runtime):
    functions = returning(lambda: Point(1), Point)
    assert "x: number;" in runtime.types(functions=functions)
    assert runtime.run_sync("return (await f()).x", functions=functions, check=True).value == 1


def test_a_gap_stays_nan_where_the_annotation_has_no_none(crossed):
    assert math.isnan(crossed(lambda: sales().total, list[float])[2])


def test_a_frame_is_never_taken_for_its_column_names(refusal):
    assert "result[0] does not fit" in refusal(sales, list[str])


@pytest.mark.parametrize("annotation", [Any, list[Any]])
@pytest.mark.parametrize(
    "make",
    [
        itertools.count,
        lambda: range(10**15),
        lambda: itertools.repeat(b"x" * 10**6),
        lambda: (Sale(city="Ulm", total=n) for n in itertools.count()),
        lambda: [itertools.repeat(itertools.repeat(0))],
        lambda: np.broadcast_to(0, 10**12),
    ],
)
def test_what_could_never_fit_is_refused(refusal, make, annotation):
    assert "more items than fit in the limit value_bytes (100000)" in refusal(make, annotation)


def test_an_iterable_may_fill_the_limit_and_an_input_has_its_runs(runtime, crossed):
    assert len(crossed(lambda: itertools.repeat(0, 49_999))) == 49_999
    with pytest.raises(runsdk.RunsdkError, match=r"input.rows has more items .*\(500\)"):
        runtime.run_sync("", input={"rows": itertools.count()}, limits={"value_bytes": 500})


def test_a_slow_iterator_gives_its_thread_back_after_a_timeout():
    def rows():
        return (time.sleep(0.01) for _ in itertools.count())

    slow = runsdk.HostFunction(rows, effect="read", timeout_ms=20)
    with runsdk.Runtime(functions={"rows": slow}) as runtime:
        assert runtime.run_sync("await rows()").error.code == "CALL_TIMEOUT"


def test_an_iterator_that_fails_is_never_cut_short(runtime, refusal):
    outcome = runtime.run_sync("await f()", functions=returning(lambda: map(int, ["1", "hush"])))
    assert "reading it raised ValueError" in outcome.error.message
    assert ("hush" in outcome.error.message, "hush" in str(outcome.error.cause.__cause__)) == (
        False,
        True,
    )
    assert "is an open file" in refusal(lambda: sys.__stdin__)


def test_a_default_is_never_read_to_show_it(value_of):
    pending = iter([1, 2])
    assert value_of("return f()", functions={"f": lambda queue=pending: next(queue)}) == 1


class Base(orm.DeclarativeBase):
    pass


class Customer(Base):
    __tablename__ = "customers"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    name: orm.Mapped[str]
    scan: orm.Mapped[bytes] = orm.mapped_column(deferred=True, default=b"")
    _pin: orm.Mapped[str] = orm.mapped_column("pin", default="hush")


class Order(Base):
    __tablename__ = "orders"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    total: orm.Mapped[Decimal] = orm.mapped_column(sa.Numeric(8, 2))
    placed: orm.Mapped[dt.datetime]
    customer_id: orm.Mapped[int] = orm.mapped_column(sa.ForeignKey("customers.id"))
    customer: orm.Mapped[Customer] = orm.relationship(lazy="joined")


class Named(pydantic.BaseModel):
    name: str


ANN = {"id": 7, "name": "Ann"}
ORDER = {"id": 1, "total": 12.5, "placed": NOON_IN_BERLIN, "customer_id": 7}
ORDERS = sa.select(Order.__table__)


@pytest.fixture
def session():
    engine = sa.create_engine(
        "sqlite://", poolclass=sa.StaticPool, connect_args={"check_same_thread": False}
    )
    Base.metadata.create_all(engine)
    with orm.Session(engine) as opened:
        opened.add(Order(id=1, total=Decimal("12.50"), placed=NOON, customer=Customer(**ANN)))
        opened.commit()
        opened.expunge_all()
        yield opened
    engine.dispose()


def committed(session):
    session.add(customer := Customer(name="Bo"))
    session.commit()
    return customer


@pytest.mark.parametrize(
    ("annotation", "query", "expected"),
    [
        (Any, lambda s: s.execute(ORDERS), [ORDER]),
        (Any, lambda s: s.execute(ORDERS).one(), ORDER),
        (Any, lambda s: s.execute(ORDERS).mappings(), [ORDER]),
        (list[dict[str, Any]], lambda s: s.execute(ORDERS), [ORDER]),
        (
            list[tuple[int, str]],
            lambda s: s.execute(sa.select(Customer.id, Customer.name)),
            [[7, "Ann"]],
        ),
        (
            Any,
            lambda s: s.execute(sa.text("select o.id, c.id from orders o, customers c")),
            [{"id": 1, "id_1": 7}],
        ),
        (
            Any,
            lambda s: s.execute(sa.text("select 1 as id, 2 as id")).mappings(),
            [{"id": 1, "id_1": 2}],
        ),
        (Any, lambda s: s.execute(sa.text("update orders set total = 0")), {"rowcount": 1}),
        (Any, lambda s: s.scalars(sa.select(Order)), [ORDER]),
        (list[Customer], lambda s: s.query(Customer), [ANN]),
        (Any, lambda s: s.query(Customer).options(orm.load_only(Customer.id)), [{"id": 7}]),
        (list[Named], lambda s: s.query(Customer), [{"name": "Ann"}]),
        (Any, committed, {"id": 8, "name": "Bo"}),
    ],
)
def test_sqlalchemy_gives_the_selected_columns_and_no_more(
    crossed, session, annotation, query, expected
):
    assert crossed(lambda: query(session), annotation) == expected


def test_an_orm_object_that_has_lost_its_data_says_what_to_do(refusal, session):
    customer = committed(session)
    session.close()
    assert "expire_on_commit=False" in refusal(lambda: customer)


def test_the_rows_of_sqlite3_cross(crossed):
    db = sqlite3.connect(":memory:", check_same_thread=False)
    assert crossed(lambda: db.execute("select 1 as id")) == [[1]]
    db.row_factory = sqlite3.Row
    assert crossed(lambda: db.execute("select 1 as id, 2 as id")) == [{"id": 1, "id_1": 2}]
    assert crossed(lambda: db.execute("select 'Ann' as name").fetchone(), Named) == {"name": "Ann"}
    db.close()


def test_none_of_the_libraries_is_imported():
    program = """import sys, runsdk
assert runsdk.Runtime().run_sync("input", input=range(1)).value == [0]
assert not {"numpy", "pandas", "sqlalchemy", "jsonschema"} & set(sys.modules)"""
    environment = {**os.environ, "PYTHONPATH": str(Path(runsdk.__file__).parents[1])}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)


def test_an_application_converts_its_own_types(runtime, crossed, refusal):
    @dataclasses.dataclass
    class Card:
        number: str

    class Money:
        cents = 150

    class Euros(Money):
        pass

    class Wallet(pydantic.BaseModel):
        card: Card
        more: Any

    assert "register_converter" in refusal(Money)
    runsdk.register_converter(Money, lambda money: Decimal(money.cents) / 100)
    runsdk.register_converter(Card, lambda card: card.number[-2:])
    assert crossed(lambda: [Euros(), Card("1234")]) == [1.5, "34"]
    assert crossed(Money, float) == 1.5
    assert crossed(lambda: Card("1234"), Card) == "34"
    wallet = Wallet(card=Card("1234"), more=[Card("5678")])
    assert (
        crossed(lambda: wallet, Wallet) == crossed(lambda: wallet) == {"card": "34", "more": ["78"]}
    )
    assert runtime.run_sync("input", input=Money()).value == 1.5
    runsdk.register_converter(Money, lambda money: money)
    assert "its converter's result" in refusal(Money)
