package demo

import (
	"crypto/sha256"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"kintsugi/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func retail(t *testing.T, scale float64, seed uint64) *Dataset {
	t.Helper()
	d, err := Retail(scale, seed)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestRowsDependOnlyOnTheSeed(t *testing.T) {
	digest := func(seed uint64) string {
		sum := sha256.New()
		for _, table := range retail(t, 0.01, seed).Tables {
			sum.Write([]byte(table.insert(1, table.Rows)))
		}
		return fmt.Sprintf("%.8x", sum.Sum(nil))
	}
	if got := digest(1); got != "bbe74e3d64b35c60" || got == digest(2) {
		t.Errorf("seed 1 gives %s, and seed 2 %s", got, digest(2))
	}
}

func TestScaleIsBounded(t *testing.T) {
	for _, scale := range []float64{0, -1, MaxScale + 1, math.NaN()} {
		if _, err := Retail(scale, 1); err == nil {
			t.Errorf("scale %v was taken", scale)
		}
	}
}

// MySQL enforces the foreign keys, so a fill that succeeds has no orphans.
func TestFill(t *testing.T) {
	database := testenv.MySQL(t).NewDatabase(t)
	fill := func(scale float64, wantTables, wantSales int) {
		t.Helper()
		var progress strings.Builder
		var sales int
		if err := retail(t, scale, 1).Fill(t.Context(), database.DB, &progress); err != nil {
			t.Fatal(err)
		}
		tables := strings.Count(progress.String(), "\n")
		if err := database.DB.QueryRow("SELECT COUNT(*) FROM sales").Scan(&sales); err != nil || tables != wantTables || sales != wantSales {
			t.Fatalf("filled %d tables, with %d sales: %v", tables, sales, err)
		}
	}
	fill(0.012, 6, 12_000)
	fill(0.012, 0, 12_000)
	database.Exec(t, "DELETE FROM sales WHERE id > 10000")
	fill(0.012, 6, 12_000)
	fill(MinScale, 6, 1000)
}

func TestFillLeavesOtherPeoplesTables(t *testing.T) {
	database := testenv.MySQL(t).NewDatabase(t)
	database.Exec(t, "CREATE TABLE customers (id INT); INSERT INTO customers VALUES (1)")
	err := retail(t, MinScale, 1).Fill(t.Context(), database.DB, io.Discard)
	if err == nil || !strings.Contains(err.Error(), "customers exists") {
		t.Errorf("got %v", err)
	}
	var id int
	if err := database.DB.QueryRow("SELECT id FROM customers").Scan(&id); err != nil {
		t.Error(err)
	}
}
