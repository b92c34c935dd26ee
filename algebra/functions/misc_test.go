package functions

import (
	"context"
	"testing"
	"time"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func TestSleepEndsWithItsStatement(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	call, err := Call(&Env{Statement: ctx}, "sleep", algebra.IntConst(100_000))
	if err != nil {
		t.Fatal(err)
	}
	time.AfterFunc(10*time.Millisecond, cancel)
	for _, row := range []string{"the sleeping row", "a later row"} {
		if _, err := Eval(call); !schema.HasCode(err, schema.ErrInterrupted) {
			t.Errorf("%s gave %v", row, err)
		}
	}
}
