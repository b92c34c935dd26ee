"""Writes Iceberg tables with PyIceberg: write.py FOLDER."""

import datetime
import decimal
import sys

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg import types
from pyiceberg.catalog.sql import SqlCatalog

folder = sys.argv[1]
catalog = SqlCatalog("lake", uri=f"sqlite:///{folder}/catalog.db", warehouse=f"file://{folder}")
catalog.create_namespace("lake")


def append(table, rows):
    table.append(pa.Table.from_pylist(rows, schema=table.schema().as_arrow()))


def day(number):
    return datetime.datetime(2024, 1, number, 12, tzinfo=datetime.timezone.utc)


stop = pa.struct([("city", pa.string()), ("zip", pa.int32())])
trips = catalog.create_table("lake.trips", pa.schema([
    ("id", pa.int32()), ("at", pa.timestamp("us", "UTC")), ("driver", pa.string()), ("fare", pa.decimal128(6, 2)),
    ("note", pa.string()), ("stops", pa.list_(stop)),
]))
append(trips, [
    {"id": 1, "at": day(1), "driver": "Émile", "fare": decimal.Decimal("1.50"), "note": "old", "stops": [{"city": "Oslo", "zip": 1}, None]},
    {"id": 2, "at": day(2), "driver": "zoe", "fare": decimal.Decimal("-2.25"), "note": "old"},
    {"id": 3, "at": day(2), "driver": "zoe"},
])
trips.delete("id = 3")
with trips.update_schema() as change:
    change.update_column("id", types.LongType())
    change.rename_column("fare", "price")
    change.delete_column("note")
    change.rename_column(("stops", "element", "city"), "town")
    change.delete_column(("stops", "element", "zip"))
with trips.update_schema() as change:
    change.add_column("note", types.StringType())
    change.add_column(("stops", "element", "minutes"), types.IntegerType())
    change.move_first("driver")
with trips.update_spec() as change:
    change.add_identity("driver")
append(trips, [
    {"id": 2**40, "at": day(3), "driver": "EMILE", "price": decimal.Decimal("4.00"), "note": "new", "stops": [{"town": "Rome", "minutes": 5}]},
    {"id": 5, "at": day(4), "driver": None},
    {"id": 6, "at": day(5), "driver": "zoe"},
])

kinds = pa.schema([("flag", pa.bool_()), ("small", pa.float32()), ("day", pa.date32()), ("clock", pa.time64("us")), ("raw", pa.binary())])
old = catalog.create_table("lake.old", kinds, properties={"format-version": "1"})
pq.write_table(pa.Table.from_pylist(
    [{"flag": True, "small": 0.1, "day": datetime.date(1969, 12, 31), "clock": datetime.time(1, 2, 3), "raw": b"\xff"}], schema=kinds,
), f"{folder}/beside.parquet")
old.add_files([f"file://{folder}/beside.parquet"])

catalog.create_table("lake.empty", kinds)
