package rewrite

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kintsugi/schema"
)

// release is a range of one product's versions, and the dialect that is exact on them.
type release struct {
	product string
	// from is the first version, and before the first that is not included.
	from, before []int
	dialect      *Dialect
}

var releases = []release{
	// VALUES came with 8.0.19.
	{"MySQL", []int{8, 0, 19}, []int{9, 6}, MySQL8},
	{"MySQL", []int{9, 6}, []int{10}, MySQL},
	{"MariaDB", []int{10, 11}, []int{10, 12}, MariaDB},
	{"PostgreSQL", []int{14}, []int{19}, Postgres},
}

// families says, by protocol, which product a server is unless it names another, and what to use in the place of one that is refused.
var families = [...]struct{ product, supported string }{
	schema.MySQL:    {"MySQL", "MySQL 8.0 (from 8.0.19), 8.4 or 9, or MariaDB 10.11"},
	schema.Postgres: {"PostgreSQL", "PostgreSQL 14 to 18"},
}

// otherProducts speak the same protocols, and compute in their own ways. Each shows a mark in its version.
var otherProducts = []struct{ mark, product string }{
	{"mariadb", "MariaDB"}, {"tidb", "TiDB"}, {"vitess", "Vitess"}, {"oceanbase", "OceanBase"}, {"singlestore", "SingleStore"},
	{"dolt", "Dolt"}, {"doris", "Doris"}, {"starrocks", "StarRocks"},
	{"cockroachdb", "CockroachDB"}, {"-yb-", "YugabyteDB"}, {"greenplum", "Greenplum"}, {"redshift", "Redshift"},
}

var versionPattern = regexp.MustCompile(`\d+(\.\d+)*`)

// Identify finds the dialect of a server by what it says of its version. It refuses, by name, one whose answers are not known to be exact.
func Identify(engine schema.Engine, version string) (*Dialect, error) {
	product := families[engine].product
	for _, other := range otherProducts {
		if strings.Contains(strings.ToLower(version), other.mark) {
			product = other.product
			break
		}
	}
	digits := versionPattern.FindString(version)
	var number []int
	for part := range strings.SplitSeq(digits, ".") {
		n, _ := strconv.Atoi(part)
		number = append(number, n)
	}
	name := fmt.Sprintf("%s (%.60q)", product, version)
	for _, r := range releases {
		if r.product != product {
			continue
		}
		if slices.Compare(r.from, number) <= 0 && slices.Compare(number, r.before) < 0 {
			return r.dialect, nil
		}
		name = product + " " + digits
	}
	return nil, fmt.Errorf("%s is not supported; use %s", name, families[engine].supported)
}
