package e2e

import (
	"slices"
	"testing"
)

func TestAPreviewMovesFewRows(t *testing.T) {
	for _, query := range []string{
		"SELECT p.id, p.note, d.size FROM parcels p JOIN depots d ON d.id = p.depot_id LIMIT 10",
		"SELECT v.id, p.id, d.label FROM vans v JOIN depots d ON d.id = v.depot_id JOIN parcels p ON p.id = v.id + 1 LIMIT 3 OFFSET 2",
		"SELECT id FROM parcels WHERE depot_id IN (SELECT depot_id FROM vans) LIMIT 5",
	} {
		depot.agree(t, query)
		onEachLayout(t, depot, func(t *testing.T, c client) {
			run := c.describeRun(query)
			if moved := rowsFromShards(run.Stages); moved > 1000 || run.Revisions != nil {
				t.Errorf("%s moved %d rows, after %q", query, moved, run.Revisions)
			}
		})
	}
}

// Only some of the last parcels pass, or none.
func TestAPreviewWithFewMatchesReadsOn(t *testing.T) {
	const join = "SELECT p.id, d.size FROM parcels p JOIN depots d ON d.id = p.depot_id AND p.id + d.size > "
	for _, query := range []string{
		join + "10090 LIMIT 1", join + "10090 LIMIT 20", join + "20000 LIMIT 1",
		"SELECT COUNT(*) FROM (" + join + "10090 LIMIT 20) few JOIN vans v ON v.id = few.size",
	} {
		depot.agreeOn(t, []string{"mpep"}, query)
		if c := depot.cluster(t, "mpep").connect(t); c.describeRun(query).Revisions == nil {
			t.Errorf("%s was planned only once: %v", query, c.ask("EXPLAIN ANALYZE "+query).rows)
		}
	}
}

// The planner takes each of these conditions to keep few rows, and they keep all.
const misjudged = `(SELECT a.n * 10000 + v.id AS n FROM digits a, parcels v
	WHERE a.n < 3 AND (a.n + v.id) * 0 = 0 AND (a.n - v.id) * 0 = 0 LIMIT 2000000)`

func TestAMisjudgedBroadcastIsNotSent(t *testing.T) {
	const query = "SELECT COUNT(*), MAX(p.note) FROM parcels p JOIN " + misjudged + " AS many ON many.n = p.id"
	depot.agree(t, query)
	onEachLayout(t, depot, func(t *testing.T, c client) {
		run := c.describeRun(query)
		if len(run.Revisions) != 1 || slices.Contains(exchanges(run.Stages), "broadcast") {
			t.Errorf("the exchanges were %v, after %q", exchanges(run.Stages), run.Revisions)
		}
	})
}
