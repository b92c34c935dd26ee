"""Prints what Connector/ODBC learns of a database. Arguments: host, port, user, database."""

import glob
import os
import sys

import pyodbc

host, port, user, database = sys.argv[1:]
[driver] = glob.glob(sys.prefix + "/lib/libmyodbc*w.so")
connection = pyodbc.connect(f"DRIVER={driver};SERVER={host};PORT={port};UID={user};PWD={os.environ['PASSWORD']};DATABASE={database}")
cursor = connection.cursor()
cursor.execute("SET time_zone = '+00:00'")
for name in sorted(table.table_name for table in cursor.tables(catalog=database).fetchall()):
    # The cardinality, which is the eleventh, is an estimate.
    print(name, [tuple(index)[:10] for index in cursor.statistics(name).fetchall()])
    print(name, [tuple(key) for key in cursor.primaryKeys(name).fetchall()])
    print(name, sorted(tuple(key)[:9] for key in cursor.foreignKeys(foreignTable=name).fetchall()))
    print(name, [tuple(column) for column in cursor.rowIdColumns(name).fetchall()])
    for column in cursor.columns(name).fetchall():
        print(name, tuple(column)[3:11])
for row in cursor.execute("SELECT * FROM every ORDER BY id").fetchall():
    print(row)
cursor.execute("INSERT INTO parent VALUES (?, ?)", 1, 5)
connection.commit()
print(cursor.execute("SELECT * FROM parent WHERE id = ?", 1).fetchall())
print("done")
