package audit

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"kintsugi/config"
	"kintsugi/schema"
	"kintsugi/testenv"
)

func draft(t *testing.T, urls []string) (*Draft, *config.Topology) {
	t.Helper()
	d, err := NewDraft(t.Context(), urls, "")
	if err != nil {
		t.Fatal(err)
	}
	if strings.Contains(d.Text, testenv.Password) || !slices.Equal(d.Variables, []string{"S1_PASSWORD"}) {
		t.Errorf("variables %v in\n%s", d.Variables, d.Text)
	}
	t.Setenv("S1_PASSWORD", testenv.Password)
	topology, err := config.Parse("draft", []byte(d.Text), t.TempDir())
	if err != nil {
		t.Fatalf("%v\n%s", err, d.Text)
	}
	return d, topology
}

func TestDraftFindsEachPlacement(t *testing.T) {
	f := newFleet(t)
	f.table(t, "accounts (id INT PRIMARY KEY)", func(i int) (int, string) { return i % 3, fmt.Sprint(i - 150) })
	f.table(t, "logins (account_id BIGINT, n INT)", func(i int) (int, string) { return i / 9 % 3, fmt.Sprint(i/9, ",", i) })
	f.table(t, "companies (id INT PRIMARY KEY)", func(i int) (int, string) { return lookup(i), fmt.Sprint(i) })
	// Each shard numbers its invoices in a block of its own, which is not what places them.
	f.table(t, "invoices (id INT PRIMARY KEY, company_id INT)", func(i int) (int, string) {
		return lookup(i/4 + 1), fmt.Sprint(1000*lookup(i/4+1)+i, ",", i/4+1)
	})
	f.table(t, "contacts (id INT PRIMARY KEY, employer INT, FOREIGN KEY (employer) REFERENCES companies (id))", func(i int) (int, string) {
		return lookup(i), fmt.Sprint(i+7, ",", i)
	})
	// A company's notes share a shard, but not the company's.
	f.table(t, "notes (company_id INT, n INT)", func(i int) (int, string) { return (lookup(i/5) + 1) % 3, fmt.Sprint(i/5, ",", i) })
	f.table(t, "events (id INT PRIMARY KEY, day DATE)", func(i int) (int, string) {
		day := time.Date(2022, 1, 2, 0, 0, 0, 0, time.UTC).AddDate(0, 0, 3*i)
		return day.Year() - 2022, fmt.Sprintf("%d, '%s'", i, day.Format(time.DateOnly))
	})
	f.table(t, "tickets (id INT PRIMARY KEY)", func(i int) (int, string) { return i % 3, fmt.Sprint(i%3*5000 + i) })
	f.table(t, "clicks (id INT PRIMARY KEY, page_id INT)", func(i int) (int, string) { return lookup(i), fmt.Sprint(i, ",", i%10) })
	f.table(t, "few (id INT PRIMARY KEY)", func(i int) (int, string) { return []int{i % 3, 9}[min(i/7, 1)], fmt.Sprint(i) })
	f.table(t, "unused (id INT PRIMARY KEY)", func(int) (int, string) { return 9, "" })
	for _, name := range []string{"products", "prices", "altered"} {
		f.table(t, name+" (id INT PRIMARY KEY, name VARCHAR(20), price DECIMAL(6,2))", func(i int) (int, string) {
			return -1, fmt.Sprintf("%d, 'Café %[1]d', %[1]d.5", i)
		})
	}
	f[1].Exec(t, "UPDATE prices SET name = 'CAFÉ 9' WHERE id = 9", "CREATE TABLE \"odd: name\n#${X}\" (id INT)")
	f[2].Exec(t, "ALTER TABLE altered MODIFY price DOUBLE")
	for _, shard := range f {
		shard.Exec(t, "CREATE VIEW totals AS SELECT COUNT(*) AS n FROM accounts")
	}

	d, topology := draft(t, f.readOnlyURLs(t))
	want := map[string]string{
		"accounts": "{modulo: id}", "logins": "{modulo: account_id}",
		"companies": "{together: id, group: companies}", "invoices": "{together: company_id, group: companies}",
		"contacts": "{together: employer, group: companies}", "notes": "{together: company_id, group: companies_2}",
		"events": "{range: day, bounds: [2023-01-01, 2024-01-01]}", "tickets": "{range: id, bounds: [5000, 10000]}",
		"clicks": "{scattered: true}", "few": "{scattered: true}", "unused": "{scattered: true}",
		"products": "{replicated: true}", "prices": "{replicated: true}", "odd: name\n#${X}": "{shard: s2}",
	}
	for name, placement := range want {
		got, listed := topology.Tables[schema.InDefault(name)]
		if !listed || got.String() != strings.TrimSuffix(placement, "}")+", guess: true}" {
			t.Errorf("%s: got %s, want %s", name, got, placement)
		}
	}
	for _, says := range []string{"CHECK: The copies differ in 2 row versions, such as the one with id = 9",
		"double on", "Left out: view totals is computed by each shard"} {
		if !strings.Contains(d.Text, says) || len(topology.Tables) != len(want) {
			t.Errorf("no %q in\n%s", says, d.Text)
		}
	}
	expect(t, check(t, topology), "error table prices: its copies differ", "warning table altered", "warning table totals")
}

func TestDraftOfOneDatabase(t *testing.T) {
	database := testenv.Postgres(t).NewDatabase(t)
	database.Exec(t, "CREATE TABLE orders (id INT)")
	if _, topology := draft(t, []string{database.URL}); topology.Database != database.Name || topology.Tables["orders"].String() != "{shard: s1}" {
		t.Errorf("got %+v", topology)
	}
}

func TestDraftRefusals(t *testing.T) {
	closed := fmt.Sprintf("mysql://app:hunter2@127.0.0.1:%d/shop", testenv.FreePort(t))
	for want, urls := range map[string][]string{
		"shard s1: url must be mysql://":        {"app:hunter2@db/shop"},
		"shards s1 and s2 are the same":         {closed, closed},
		"an embedded shard has no tables":       {"embedded:"},
		"cannot connect to MySQL at 127.0.0.1:": {closed},
	} {
		if _, err := NewDraft(t.Context(), urls, ""); err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestPasswordsStayOutOfTheFile(t *testing.T) {
	d := &Draft{}
	got := d.hidePasswords([]string{
		"mysql://app:a@b:c@db:3306/x", "postgres://app:a@b:c@db/y?password=z&sslmode=require", "mysql://app:${PW}@db/x", "mysql://app@db:3306/x",
	})
	want := []string{
		"mysql://app:${S1_PASSWORD}@db:3306/x", "postgres://app:${S1_PASSWORD}@db/y?password=${S2_PASSWORD}&sslmode=require",
		"mysql://app:${PW}@db/x", "mysql://app@db:3306/x",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
