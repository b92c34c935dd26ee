package testenv

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"kintsugi/schema"
)

// The names of two servers that tests ask for by themselves.
const (
	MariaDB   = "mariadb-10.11"
	PgBouncer = "pgbouncer"
)

// versions has every server that may be a shard, by name.
var versions = map[string]*product{
	"mysql-8.0": olderMySQL("8.0"), "mysql-8.4": olderMySQL("8.4"), "mysql-9.6": mysqlProduct, MariaDB: mariaDBProduct,
	"postgres-14": postgresOf("14"), "postgres-15": postgresOf("15"), "postgres-16": postgresOf("16"),
	"postgres-17": postgresOf("17"), "postgres-18": postgresOf("18"), PgBouncer: pgBouncerProduct,
}

// shardsVariable names, with commas or spaces between, the servers on which the tests' shards lie in the place of the usual two.
const shardsVariable = "KINTSUGI_TEST_SHARDS"

// Version is the test binary's server of a name, such as mysql-8.4, postgres-14 or MariaDB.
func Version(t testing.TB, name string) *Server {
	t.Helper()
	return sharedServer(t, productNamed(t, name))
}

func productNamed(t testing.TB, name string) *product {
	t.Helper()
	if versions[name] == nil {
		t.Fatalf("no server is named %q; choose from %s", name, strings.Join(slices.Sorted(maps.Keys(versions)), ", "))
	}
	return versions[name]
}

// ShardVersions lists the names in KINTSUGI_TEST_SHARDS.
func ShardVersions() []string {
	return strings.FieldsFunc(os.Getenv(shardsVariable), func(r rune) bool { return r == ',' || r == ' ' })
}

// ShardServer is the server for the shards of an engine: the first that KINTSUGI_TEST_SHARDS names, or else MySQL or Postgres.
func ShardServer(t testing.TB, engine schema.Engine) *Server {
	t.Helper()
	for _, name := range ShardVersions() {
		if p := productNamed(t, name); p.engine == engine {
			return sharedServer(t, p)
		}
	}
	if engine == schema.MySQL {
		return MySQL(t)
	}
	return Postgres(t)
}
