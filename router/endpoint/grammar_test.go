package endpoint

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"

	"kintsugi/schema"
)

// grammarTwins have the tables that testdata/grammar.sql reads.
func grammarTwins(t *testing.T) twins {
	return newTwins(t,
		`CREATE TABLE t (id INT PRIMARY KEY, g INT DEFAULT 5, d DECIMAL(6,2) NOT NULL DEFAULT 1.5, s VARCHAR(9) DEFAULT 'é', j JSON,
			at TIMESTAMP(3) NULL DEFAULT '2020-01-01 00:00:00', day DATE NOT NULL, f FLOAT, e ENUM('x', 'y') DEFAULT 'y',
			made DATETIME DEFAULT CURRENT_TIMESTAMP, two INT DEFAULT (1 + 1), y YEAR DEFAULT 2020, bits BIT(8) DEFAULT b'1000001')`,
		`INSERT INTO t (id, g, d, s, j, at, day, f) VALUES (1, 1, 9.50, 'Robert', '[1, 2]', '2024-07-01 12:00:00.5', '2024-01-31', 1.1),
			(2, 1, 0.25, 'rupert', '{"a": 1}', NULL, '2024-02-29', 2), (3, 2, 4, 'a%b', NULL, '2024-01-01', '2023-12-31', NULL),
			(4, NULL, 7, NULL, '3', '2023-03-04 05:06:07', '2024-03-01', 4)`,
		"CREATE TABLE u (id INT PRIMARY KEY, n INT, KEY n (n))", "INSERT INTO u VALUES (1, 10), (3, 30), (5, NULL)",
	)
}

// The file follows the rules of MySQL's grammar for a query, with a statement on each line. Each paragraph has a connection of its own.
// A statement gets MySQL's answer or MySQL's error, as text and prepared. One that ends in "-- refused: words" is one that MySQL
// takes, and we refuse with those words. One that ends in "-- fails" is an error on both, under different numbers.
func TestSelectGrammar(t *testing.T) {
	pair := grammarTwins(t)
	for paragraph := range strings.SplitSeq(string(must(os.ReadFile("testdata/grammar.sql"))(t)), "\n\n") {
		for _, ask := range []func(client, string) (string, error){askAsText, askPrepared} {
			ours, judge := pair.ours.connect(t, sameSettings), pair.judge.connect(t, sameSettings)
			agreed := true
			for line := range strings.Lines(strings.ReplaceAll(paragraph, "$db", pair.ours.database)) {
				if strings.HasPrefix(line, "#") {
					continue
				}
				statement, words, isRefused := strings.Cut(strings.TrimSpace(line), " -- refused: ")
				statement, isWrong := strings.CutSuffix(statement, " -- fails")
				got, err := ask(ours, statement)
				want, _ := ask(judge, statement)
				switch {
				case isRefused && (got != "error 1235 42000" || !strings.Contains(err.Error(), words) || want == "error 1064 42000"):
					t.Errorf("%s\nis not refused for %q: %q (%v); MySQL gives %q", statement, words, got, err, want)
					agreed = false
				case isWrong && strings.HasPrefix(got, "error") && strings.HasPrefix(want, "error"):
				case !isRefused && got != want:
					t.Errorf("%s\n%s(%v)", statement, difference(strings.Split(got, "\n"), strings.Split(want, "\n")), err)
					agreed = false
				}
			}
			_, _ = ours.Close(), judge.Close()
			if !agreed {
				break
			}
		}
	}
}

func askAsText(c client, statement string) (string, error) { return c.ask(statement) }

// askPrepared sends as text what cannot be prepared, as drivers do.
func askPrepared(c client, statement string) (string, error) {
	prepared, err := c.PrepareContext(c.t.Context(), statement)
	if refused, ok := errors.AsType[*mysql.MySQLError](err); ok && refused.Number == schema.ErrNotPreparable.Number {
		return c.ask(statement)
	}
	if err != nil {
		return c.printed(nil, err)
	}
	defer func() { _ = prepared.Close() }()
	return c.printed(prepared.QueryContext(c.t.Context()))
}

// MySQL is no judge of this, as its own version is a later one.
func TestVersionCommentsFollowTheAnnouncedVersion(t *testing.T) {
	_, admin := serve(t, "shop")
	admin.connect(t, "").want("SELECT 1 /*!80400 + 1 */ /*!80401 + 2 */ AS n", "n\n2")
}

func TestEveryIntroducerIsRead(t *testing.T) {
	pair := newTwins(t)
	ours, judge := pair.ours.connect(t, sameSettings), pair.judge.connect(t, sameSettings)
	listed := must(judge.ask("SELECT character_set_name FROM information_schema.character_sets"))(t)
	for _, charset := range append(strings.Split(listed, "\n")[1:], "utf8", "LATIN1") {
		for _, literal := range []string{"'abc'", " x'41'", " 0x0041", " b'1000001'", `"ab" 'cd'`} {
			query := "SELECT HEX(_" + charset + literal + ") h, CHARSET(_" + charset + literal + ") c"
			got, err := ours.ask(query)
			want, _ := judge.ask(query)
			isRefused := got == "error 1235 42000" && strings.Contains(err.Error(), charset)
			if got != want && !isRefused {
				t.Errorf("%s\n got: %q (%v)\nwant: %q", query, got, err, want)
			}
		}
	}
}
