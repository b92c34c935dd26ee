"""Prints what SQLAlchemy learns of a database over PyMySQL. Arguments: host, port, user, database."""

import os
import sys

import sqlalchemy as sa

host, port, user, database = sys.argv[1:]
url = sa.URL.create("mysql+pymysql", user, os.environ["PASSWORD"], host, int(port), database)
engine = sa.create_engine(url, connect_args={"init_command": "SET time_zone = '+00:00'"})
inspector = sa.inspect(engine)
print(inspector.get_table_names(), inspector.get_view_names(), inspector.has_table("every"), inspector.has_table("missing"))
for name in inspector.get_table_names() + inspector.get_view_names():
    for column in inspector.get_columns(name):
        print(name, column["name"], type(column["type"]).__name__, getattr(column["type"], "length", None), column["nullable"], column["default"], column["comment"])
for name in inspector.get_table_names():
    print(name, inspector.get_pk_constraint(name), inspector.get_foreign_keys(name), inspector.get_indexes(name), inspector.get_table_comment(name))

tables = sa.MetaData()
tables.reflect(engine, views=True)
every, parent, child = (tables.tables[name] for name in ("every", "parent", "child"))
with engine.connect() as connection:
    for row in connection.execute(sa.select(every).order_by(every.c.id)):
        print([sorted(cell) if isinstance(cell, set) else cell for cell in row])
    connection.execute(parent.insert(), [{"id": 1, "code": 5}])
    connection.rollback()
    connection.execute(parent.insert(), [{"id": 2, "code": 6}, {"id": 3, "code": 6}])
    print(connection.execute(child.insert().values(p=2)).inserted_primary_key)
    connection.commit()
    print(connection.execute(parent.update().values(code=6)).rowcount)
    connection.commit()
    print(connection.execute(sa.select(parent.c.id, child.c.id).outerjoin(child, child.c.p == parent.c.id).order_by(parent.c.id)).all())
print("done")
