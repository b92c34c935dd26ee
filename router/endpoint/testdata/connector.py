"""Prints what Connector/Python reads, in pure Python with compression on. Arguments: host, port, user, database."""

import os
import sys

import mysql.connector

host, port, user, database = sys.argv[1:]
for ssl_disabled in (True, False):
    connection = mysql.connector.connect(
        host=host, port=int(port), user=user, password=os.environ["PASSWORD"], database=database,
        use_pure=True, compress=True, ssl_disabled=ssl_disabled, time_zone="+00:00", connection_timeout=30,
    )
    for prepared in (False, True):
        cursor = connection.cursor(prepared=prepared)
        cursor.execute("SHOW STATUS LIKE 'Compression'")
        print(cursor.fetchall())
        cursor.execute("SELECT LENGTH(%s)", ("x" * 300_000,))
        print(cursor.fetchall())
        cursor.execute("WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 900) SELECT n, REPEAT(n, 300) FROM r")
        print(sum(n * len(text) for n, text in cursor.fetchall()))
        try:
            cursor.execute("SELECT nothing")
        except mysql.connector.Error as error:
            print(error.errno)
    connection.close()
print("done")
