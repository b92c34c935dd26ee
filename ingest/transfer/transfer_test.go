package transfer_test

import (
	"bytes"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"kintsugi/ingest/transfer"
	"kintsugi/schema"
)

func TestBatchIsReadyOnlyIfEveryValueFits(t *testing.T) {
	cents := func(n int64) schema.Value { return schema.DecimalValue(decimal128.FromI64(n), 2) }
	for name, c := range map[string]struct {
		column      schema.Type
		first, last schema.Value
		ready       bool
	}{
		"integers":                   {schema.Type{Base: schema.TinyInt}, schema.IntValue(-128), schema.IntValue(127), true},
		"too great":                  {schema.Type{Base: schema.TinyInt}, schema.IntValue(0), schema.IntValue(128), false},
		"below zero":                 {schema.Type{Base: schema.Int, Unsigned: true}, schema.IntValue(1), schema.IntValue(-1), false},
		"NULL":                       {schema.Type{Base: schema.Int}, schema.IntValue(1), schema.Value{}, true},
		"NULL where there is none":   {schema.Type{Base: schema.Int, NotNull: true}, schema.IntValue(1), schema.Value{}, false},
		"decimals near their bound":  {schema.DecimalType(4, 2), cents(9999), cents(8191), true},
		"a decimal past its bound":   {schema.DecimalType(4, 2), cents(1), cents(10000), false},
		"a decimal below its bound":  {schema.DecimalType(4, 2), cents(1), cents(-10000), false},
		"a date after the last year": {schema.Type{Base: schema.Date}, schema.DateValue(0), schema.DateValue(3_000_000), false},
	} {
		t.Run(name, func(t *testing.T) {
			table := &schema.Table{Name: "t", Columns: []schema.Column{{Name: "c", Type: c.column}}}
			var stream bytes.Buffer
			sender := transfer.NewSender(&stream, table)
			for _, v := range []schema.Value{c.first, c.last} {
				if err := sender.Send(transfer.Row{Values: []schema.Value{v}}); err != nil {
					t.Fatal(err)
				}
			}
			if err := sender.Finish(); err != nil {
				t.Fatal(err)
			}
			ready := !c.ready
			err := transfer.Receive(&stream, table, func(batch transfer.Batch) error {
				_, ready = batch.Ready()
				return nil
			})
			if err != nil || ready != c.ready {
				t.Errorf("ready: %t (%v)", ready, err)
			}
		})
	}
}
