package rewrite_test

import (
	"strings"
	"testing"

	"kintsugi/rewrite"
	"kintsugi/schema"
)

func TestAServerGetsItsDialectOrIsRefusedByName(t *testing.T) {
	for engine, cases := range map[schema.Engine]map[string]string{
		schema.MySQL: {
			"9.6.0 conda-forge":                           "mysql",
			"9.1.0 MySQL Community Server - GPL":          "mysql-8",
			"8.4.2-2 Percona Server (GPL), Release 2":     "mysql-8",
			"8.0.33-log Source distribution":              "mysql-8",
			"10.11.14-MariaDB-0+deb12u2 Debian 12":        "mariadb",
			"8.0.18 MySQL Community Server - GPL":         "MySQL 8.0.18 is not supported; use MySQL 8.0 (from 8.0.19)",
			"5.7.24-log":                                  "MySQL 5.7.24 is not supported",
			"10.6.18-MariaDB mariadb.org":                 "MariaDB 10.6.18 is not supported",
			"11.4.2-MariaDB-ubu2404":                      "MariaDB 11.4.2 is not supported",
			"8.0.11-TiDB-v7.5.1 TiDB Server (Apache 2.0)": "TiDB (",
			"8.0.30-Vitess Version: 19.0.4":               "Vitess (",
		},
		schema.Postgres: {
			"PostgreSQL 14.13 on x86_64-conda-linux-gnu":         "postgres",
			"PostgreSQL 18beta1 on x86_64-pc-linux-gnu":          "postgres",
			"PostgreSQL 13.16 (Debian 13.16-1) on x86_64":        "PostgreSQL 13.16 is not supported; use PostgreSQL 14 to 18",
			"PostgreSQL 15.2-YB-2.25.0.0-b0 on x86_64":           "YugabyteDB (",
			"CockroachDB CCL v23.1.11 (x86_64-pc-linux-gnu)":     "CockroachDB (",
			"PostgreSQL 8.0.2 on i686-pc-linux, Redshift 1.0.77": "Redshift (",
		},
	} {
		for version, want := range cases {
			dialect, err := rewrite.Identify(engine, version)
			if err == nil && dialect.Name != want || err != nil && !strings.HasPrefix(err.Error(), want) {
				t.Errorf("%q: got %v, %v; want %s", version, dialect, err, want)
			}
		}
	}
}
