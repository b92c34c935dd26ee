package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"kintsugi/config"
	"kintsugi/schema"
	"kintsugi/testenv"
)

// starSchema is a chain of garages, in the types of an old application. Each branch has numbered its own rows.
const starSchema = `
CREATE TABLE parts (id INT PRIMARY KEY, name VARCHAR(30) LATIN1 NOT NULL, kind VARCHAR(9) LATIN1 NOT NULL, weight WEIGHT);
CREATE TABLE owners (id COUNTER PRIMARY KEY, name VARCHAR(30) LATIN1 NOT NULL, town VARCHAR(20) LATIN1, zip ZIP, referrer INT,
  FOREIGN KEY (referrer) REFERENCES owners (id));
CREATE TABLE repairs (id COUNTER PRIMARY KEY, owner_id INT, ticket INT NOT NULL, opened DATE NOT NULL,
  closed DATE, labour DECIMAL(7,2) NOT NULL);
CREATE TABLE fittings (repair_id INT NOT NULL, part_id INT NOT NULL, pieces INT NOT NULL, PRIMARY KEY (repair_id, part_id),
  FOREIGN KEY (repair_id) REFERENCES repairs (id));
CREATE TABLE newsletter (owner_id INT PRIMARY KEY, FOREIGN KEY (owner_id) REFERENCES owners (id));
CREATE VIEW labour_by_year AS SELECT EXTRACT(YEAR FROM opened) AS y, SUM(labour) AS labour FROM repairs GROUP BY EXTRACT(YEAR FROM opened);
CREATE VIEW dear_repairs AS SELECT id, owner_id, labour FROM repairs WHERE labour > 300`

var starTypes = map[schema.Engine]*strings.Replacer{
	schema.MySQL: strings.NewReplacer(
		"LATIN1", "CHARACTER SET latin1", "WEIGHT", "FLOAT(7,2)", "COUNTER", "INT AUTO_INCREMENT", "ZIP", "MEDIUMINT(5) UNSIGNED ZEROFILL"),
	schema.Postgres: strings.NewReplacer("LATIN1", "", "WEIGHT", "REAL", "COUNTER", "SERIAL", "ZIP", "INT"),
}

// starRows gives one branch's statements. Each id goes through the function, by which one server can hold all branches.
func starRows(branch int, engine schema.Engine, id func(int) string) []string {
	random := rand.New(rand.NewPCG(uint64(branch), 9))
	maybe := func(value string) string { return []string{"NULL", value}[min(random.IntN(6), 1)] }
	var owners, repairs, fittings, readers []string
	for i := 1; i <= 20+branch; i++ {
		town := []string{"'Köln'", "'Nîmes'", "'Graz'"}[random.IntN(3)]
		referrer := "NULL"
		if i > 3 {
			referrer = maybe(id(1 + random.IntN(i-1)))
		}
		owners = append(owners, fmt.Sprintf("(%s, 'Zoë %d-%02d', %s, %d, %s)", id(i), branch, i, maybe(town), 900+random.IntN(4)*300, referrer))
		if i <= 8 {
			readers = append(readers, "("+id(i)+")")
		}
	}
	for i := 1; i <= 60; i++ {
		opened := fmt.Sprintf("'%d-%02d-%02d'", 2021+random.IntN(3), 1+random.IntN(12), 1+random.IntN(28))
		closed := maybe("'2024-02-01'")
		if engine == schema.MySQL && i%7 == 0 {
			closed = "'0000-00-00'"
		}
		repairs = append(repairs, fmt.Sprintf("(%s, %s, %d, %s, %s, %d.%02d)",
			id(i), maybe(id(1+random.IntN(17))), 1000*branch+i, opened, closed, random.IntN(500), i))
		for _, part := range random.Perm(9)[:random.IntN(4)] {
			fittings = append(fittings, fmt.Sprintf("(%s, %d, %d)", id(i), part+1, 1+random.IntN(5)))
		}
	}
	insert := func(table string, rows []string) string {
		return "INSERT INTO " + table + " VALUES " + strings.Join(rows, ", ")
	}
	inserted := insert("repairs", repairs)
	if engine == schema.MySQL {
		inserted = strings.Replace(inserted, "INSERT", "INSERT IGNORE", 1) // Strict mode refuses zero dates.
	}
	return []string{insert("owners", owners), inserted, insert("fittings", fittings), insert("newsletter", readers)}
}

func createStar(t *testing.T, database *testenv.Database) {
	database.Exec(t, starTypes[database.Server.Engine].Replace(starSchema))
	for i := 1; i <= 10; i++ {
		database.Exec(t, fmt.Sprintf("INSERT INTO parts VALUES (%d, 'Pièce %[1]d', '%s', %[1]d.25)", i, []string{"brake", "lamp", "tyre"}[i%3]))
	}
}

// starQuestions shows no id, since one server must number the rows otherwise.
var starQuestions = []string{
	"SELECT COUNT(*), SUM(labour), MIN(opened) FROM repairs",
	"SELECT SUM(r.labour) FROM repairs r JOIN owners o ON o.id = r.owner_id",
	"SELECT o.town, COUNT(*), SUM(r.labour) FROM repairs r LEFT JOIN owners o ON o.id = r.owner_id GROUP BY o.town ORDER BY 2, 3",
	"SELECT o.name, o.zip, SUM(r.labour) AS paid FROM owners o JOIN repairs r ON r.owner_id = o.id GROUP BY o.id ORDER BY paid DESC LIMIT 7",
	`SELECT YEAR(opened), COUNT(DISTINCT owner_id), COUNT(DISTINCT CASE WHEN labour > 250 THEN owner_id END)
		FROM repairs GROUP BY 1 ORDER BY 1`,
	`SELECT p.kind, SUM(f.pieces), SUM(f.pieces * p.weight), COUNT(DISTINCT o.id) FROM fittings f JOIN parts p ON p.id = f.part_id
		JOIN repairs r ON r.id = f.repair_id JOIN owners o ON o.id = r.owner_id WHERE o.town = 'köln' GROUP BY p.kind ORDER BY 1`,
	"SELECT n, COUNT(*) FROM (SELECT owner_id, COUNT(*) AS n FROM repairs GROUP BY owner_id) x GROUP BY n ORDER BY n",
	"SELECT name FROM owners o WHERE NOT EXISTS (SELECT 1 FROM repairs r WHERE r.owner_id = o.id) ORDER BY name",
	"SELECT COUNT(*) FROM owners WHERE id IN (SELECT owner_id FROM repairs WHERE labour > 450)",
	"SELECT COUNT(*) FROM owners WHERE id NOT IN (SELECT owner_id FROM repairs WHERE labour > 400 AND owner_id IS NOT NULL)",
	"SELECT COUNT(*) FROM owners WHERE id NOT IN (SELECT owner_id FROM repairs WHERE ticket < 1000)",
	"SELECT name, (SELECT MAX(labour) FROM repairs r WHERE r.owner_id = o.id) FROM owners o ORDER BY name",
	`SELECT o.name, r.ticket FROM owners o JOIN repairs r ON r.id = (SELECT MAX(id) FROM repairs WHERE owner_id = o.id) ORDER BY 1`,
	"SELECT name FROM owners WHERE id = (SELECT owner_id FROM repairs WHERE owner_id IS NOT NULL ORDER BY labour DESC, ticket LIMIT 1)",
	"SELECT ticket, ROW_NUMBER() OVER w, SUM(labour) OVER w FROM repairs WINDOW w AS (PARTITION BY owner_id ORDER BY ticket) ORDER BY 1",
	`WITH spend AS (SELECT owner_id, SUM(labour) AS paid FROM repairs GROUP BY owner_id)
		SELECT o.name, s.paid FROM spend s JOIN owners o ON o.id = s.owner_id WHERE s.paid > (SELECT AVG(paid) FROM spend) ORDER BY 1`,
	`WITH RECURSIVE chain AS (SELECT id, 0 AS depth FROM owners WHERE referrer IS NULL
		UNION ALL SELECT o.id, depth + 1 FROM owners o JOIN chain c ON o.referrer = c.id) SELECT depth, COUNT(*) FROM chain GROUP BY 1 ORDER BY 1`,
	"SELECT COUNT(*) FROM (SELECT owner_id FROM newsletter UNION SELECT owner_id FROM repairs WHERE labour < 90) x",
	"SELECT COUNT(*) FROM (SELECT id FROM owners EXCEPT SELECT owner_id FROM repairs) x",
	"SELECT COUNT(*), SUM(r.labour) FROM newsletter n LEFT JOIN repairs r USING (owner_id) LEFT JOIN fittings f ON f.repair_id = r.id",
	"SELECT COUNT(*) FROM repairs a JOIN repairs b ON a.id < b.id AND YEAR(a.opened) = YEAR(b.opened) AND a.owner_id <> b.owner_id",
	"SELECT SUM(a.owner_id <=> b.owner_id), COUNT(a.owner_id = b.owner_id) FROM repairs a, repairs b WHERE a.labour > 400",
	"SELECT COUNT(*) FROM owners a JOIN owners b ON a.id IN (b.id, b.referrer)",
	`SELECT town, COUNT(DISTINCT r.id), COUNT(DISTINCT o.id) FROM owners o JOIN repairs r ON r.owner_id = o.id
		GROUP BY town WITH ROLLUP ORDER BY 2, 3`,
	"SELECT zip, COUNT(*) FROM owners GROUP BY zip ORDER BY zip",
	"SELECT name, weight, COUNT(f.part_id) FROM parts p LEFT JOIN fittings f ON f.part_id = p.id GROUP BY p.id ORDER BY p.id",
	"SELECT closed, COUNT(*) FROM repairs GROUP BY closed ORDER BY closed",
	`SELECT o.town, MIN(r.closed), SUM(DATEDIFF(r.closed, r.opened)), SUM(YEAR(r.closed) = 0)
		FROM repairs r JOIN owners o ON o.id = r.owner_id GROUP BY o.town ORDER BY 1`,
	"SELECT o.town, SUM(d.labour) FROM dear_repairs d JOIN owners o ON o.id = d.owner_id GROUP BY o.town ORDER BY 2",
}

func TestAStarWithLocalIDsAnswersAsOneServer(t *testing.T) {
	c, whole := testenv.NewCluster(t, "mpm", ""), testenv.MySQL(t).NewDatabase(t)
	c.Path = filepath.Join(t.TempDir(), "topology.yaml")
	args := []string{"init", "--output", c.Path, "--database", "shop"}
	createStar(t, whole)
	for branch, shard := range c.Shards {
		createStar(t, shard)
		engine := shard.Server.Engine
		shard.Exec(t, starRows(branch, engine, func(id int) string { return fmt.Sprint(id) })...)
		whole.Exec(t, starRows(branch, engine, func(id int) string { return fmt.Sprint(10*id + branch) })...)
		args = append(args, shard.URL)
	}
	contains(t, succeeds(t, kintsugi(t, args...)),
		"{local: [id, referrer], guess: true}", "{local: [repair_id], guess: true}", "{replicated: true, guess: true}", "check --confirm")
	t.Setenv("S1_PASSWORD", testenv.Password)
	rewriteFile(t, c.Path, config.DefaultListen, c.Listen, config.DefaultHTTP, c.HTTP)

	guessing := run(t, c)
	guessing.gives(t, "SELECT COUNT(*) FROM repairs", "180")
	guessing.refuses(t, starQuestions[1], "matches rows by id", "only a guess", "check --confirm")
	guessing.refuses(t, "SELECT COUNT(*) FROM newsletter", "table newsletter: the same values of (owner_id) lie on several shards")
	terminate(t, guessing.Process)

	contains(t, succeeds(t, kintsugi(t, "check", "--confirm", "--topology", c.Path)), "errors: 0", "Confirmed placements: 6")
	r := run(t, c)
	r.db.SetMaxOpenConns(1)
	for _, setting := range []string{"kintsugi_join = 'auto'", "kintsugi_join = 'shuffle'", "kintsugi_pushdown = 'off'"} {
		r.exec(t, "SET "+setting)
		for _, question := range starQuestions {
			want, err := ask(whole.DB, question)
			sure(t, err)
			if got, err := ask(r.db, question); got != want || err != nil {
				t.Errorf("with %s: %s\ngot %.300q, %v\nwant %.300q", setting, question, got, err, want)
			}
		}
	}
	r.exec(t, "SET kintsugi_join = 'auto', kintsugi_pushdown = 'on'")
	for _, join := range []string{starQuestions[5], starQuestions[19]} {
		if plan, err := ask(r.db, "EXPLAIN "+join); err != nil || strings.Count(plan, "on s1, s2, s3") != 1 {
			t.Errorf("the join does not stay on the shards: %v\n%s", err, plan)
		}
	}

	r.gives(t, "SELECT _shard, name FROM owners WHERE id = 7 ORDER BY _shard DESC", "s3 Zoë 2-07\ns2 Zoë 1-07\ns1 Zoë 0-07")
	r.gives(t, "SELECT _shard, COUNT(*) FROM owners WHERE _shard <> 's1' GROUP BY _shard ORDER BY 1", "s2 21\ns3 22")
	for branch := range c.Shards {
		r.gives(t, fmt.Sprintf("SELECT name FROM owners WHERE id = 2 AND _shard = 's%d'", branch+1), fmt.Sprintf("Zoë %d-02", branch))
	}
	r.gives(t, "SELECT o._shard, n._shard FROM owners o LEFT JOIN newsletter n ON n.owner_id = o.id WHERE o.id = 22", "s3 NULL")
	r.gives(t, "SELECT COUNT(DISTINCT CONCAT(_shard, id)) FROM owners", "63")
	r.gives(t, "SELECT * FROM newsletter WHERE _shard = 's2' AND owner_id = 1", "1")
	r.refuses(t, "SELECT COUNT(DISTINCT CONCAT('#', id)) FROM owners", "table owners: id is local to each shard", "_shard")
	r.refuses(t, "SELECT COUNT(*) FROM owners o JOIN repairs r ON r.ticket = o.id", "table owners: id is local to each shard")
	r.refuses(t, "SELECT ticket FROM repairs WHERE id = (SELECT MAX(id) FROM repairs)", "table repairs: id is local to each shard")
	r.refuses(t, "SELECT name, COUNT(*) FROM owners WHERE id = 7", "nonaggregated column")
	r.refuses(t, "SELECT _shard FROM parts", "Unknown column")
	r.refuses(t, "SELECT * FROM labour_by_year", "labour_by_year", "each shard computes")
}
