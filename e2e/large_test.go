package e2e

import (
	"cmp"
	"testing"

	"kintsugi/testenv"
	"kintsugi/testenv/large"
)

func TestLargeQueriesGetMySQLsAnswers(t *testing.T) {
	judge, router := shop.reference(t).connect(t), shop.cluster(t, "mpep").connect(t)
	for _, shape := range large.Shapes {
		t.Run(shape.Name, func(t *testing.T) {
			size := shape.Size
			if shape.Equivalent == "" && !testenv.Long() {
				size /= 3
			}
			query := shape.Query(size)
			want := judge.expect(cmp.Or(shape.Equivalent, query))
			check(t, want.err)
			if fault := want.fault(router.ask(query)); fault != "" {
				t.Errorf("%.500s", fault)
			}
		})
	}
}
