package cdc_test

import (
	"testing"

	"kintsugi/ingest/cdc"
	"kintsugi/schema"
)

func TestARestoreHoldsThePipelineOfEveryRouter(t *testing.T) {
	for name, lines := range map[string]string{"mapping": plain, "wildcard": everything} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, schema.MySQL, "p", "")
			w.mirror()
			w.edit(lines)
			w.reaches(cdc.Streaming)
			other := w.second(lines)
			other.db.SetMaxOpenConns(1)
			const begin = "SET UNIQUE_CHECKS = 0; SET FOREIGN_KEY_CHECKS = 0; DROP TABLE IF EXISTS t"
			const fill = "CREATE TABLE t (id INT PRIMARY KEY, n INT); LOCK TABLES t WRITE; INSERT INTO t VALUES (1, 0), (9, 9); UNLOCK TABLES"
			other.exec(begin)
			w.reaches(cdc.Restoring)
			w.change("INSERT INTO t VALUES (2, 2)")
			other.exec(fill)
			w.refuses("SELECT * FROM t", "pipeline shop")
			other.exec("SET FOREIGN_KEY_CHECKS = 1")
			w.shows("SELECT * FROM t ORDER BY id", "1 1", "2 2")

			other.exec("SET FOREIGN_KEY_CHECKS = 0; CREATE TABLE unrelated (id INT)")
			w.change("DELETE FROM t WHERE id = 1")
			w.shows("SELECT * FROM t", "2 2")

			// The restore ends with its router.
			other.exec(begin, fill)
			other.stop()
			w.shows("SELECT * FROM t", "2 2")
		})
	}
}
