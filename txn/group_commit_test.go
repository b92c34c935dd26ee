package txn_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"kintsugi/schema"
	"kintsugi/testenv"
)

// Writers that arrive together share transactions. One that breaks a key fails alone.
func TestSmallWritesSucceedOrFailEachByItself(t *testing.T) {
	const writers, each = 12, 10
	r := open(t, testenv.NewCluster(t, "mpe", "tables:\n  a: {modulo: id}").Path)
	a := r.create(pairs(t, "a"))
	check(t, r.insert(a, 0, 2, "first"))
	want := []string{"0 first", "1 first", "2 first"}
	var group sync.WaitGroup
	for writer := range writers {
		for i := range each {
			want = append(want, fmt.Sprint(3+writer*each+i, " new"))
		}
		group.Go(func() {
			for i := range each {
				id := 3 + writer*each + i
				if err := r.insert(a, id, id, "new"); err != nil {
					t.Errorf("row %d: %v", id, err)
				}
				if writer > 1 {
					continue
				}
				if err := r.insert(a, i%3, i%3, "again"); !schema.HasCode(err, schema.ErrDuplicate) {
					t.Errorf("row %d again: got %v, want a duplicate", i%3, err)
				}
			}
		})
	}
	group.Wait()
	slices.Sort(want)
	wantEqual(t, r.stored("a"), want)
}
