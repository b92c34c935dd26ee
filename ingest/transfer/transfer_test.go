package transfer

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"kintsugi/schema"
)

func TestOnlyAWholeTransferIsTaken(t *testing.T) {
	number := schema.Type{Base: schema.Int}
	table := &schema.Table{Name: "t", Columns: []schema.Column{{Name: "a", Type: number}, {Name: "b", Type: number}}}
	sent := Row{Values: []schema.Value{schema.IntValue(7), {}}, Defaults: "\x00\x01"}
	var whole bytes.Buffer
	sender := NewSender(&whole, table)
	if err := sender.Send(sent); err != nil {
		t.Fatal(err)
	}
	if err := sender.Finish(); err != nil {
		t.Fatal(err)
	}
	rows := 0
	check := func(row Row) error {
		if rows++; !slices.Equal(row.Values, sent.Values) || row.TakesDefault(0) || !row.TakesDefault(1) {
			t.Errorf("got %v", row)
		}
		return nil
	}
	visit := func(b Batch) error {
		if _, ready := b.Ready(); ready {
			t.Error("a row that takes a default passed for ready")
		}
		return b.Each(check)
	}
	if err := Receive(bytes.NewReader(whole.Bytes()), table, visit); err != nil || rows != 1 {
		t.Fatalf("%d rows: %v", rows, err)
	}
	for length := range whole.Len() {
		if Receive(bytes.NewReader(whole.Bytes()[:length]), table, visit) == nil {
			t.Errorf("the first %d of %d bytes passed for the whole", length, whole.Len())
		}
	}
	slices.Reverse(table.Columns)
	if Receive(&whole, table, visit) == nil {
		t.Error("the rows were taken for a table whose columns have changed places")
	}
}

func TestOnlyValuesThatFitAreReady(t *testing.T) {
	table := &schema.Table{Columns: []schema.Column{{Name: "a", Type: schema.TextType(2, schema.DefaultCollation)}}}
	for text, want := range map[string]bool{"ab": true, "éé": true, "abc": false, "ab ": false, "\xff": false} {
		var sent bytes.Buffer
		sender, ready := NewSender(&sent, table), !want
		err := errors.Join(sender.Send(Row{Values: []schema.Value{schema.TextValue(text)}}), sender.Finish(), Receive(&sent, table, func(b Batch) error {
			_, ready = b.Ready()
			return nil
		}))
		if err != nil || ready != want {
			t.Errorf("%q: ready is %t (%v)", text, ready, err)
		}
	}
}
