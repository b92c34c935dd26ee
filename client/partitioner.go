package client

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"kintsugi/algebra"
	"kintsugi/backends"
	"kintsugi/backends/storage"
	"kintsugi/ingest/load"
	"kintsugi/schema"
)

const (
	mostPartitions = 10_000
	// partitionColumn numbers each row's folder.
	partitionColumn = "kintsugi_partition"
)

var keyName = regexp.MustCompile(`^\pL[\pL\d_]*$`)

// partitioner gives rows the number of their folder in place of its keys.
type partitioner struct {
	*batcher
	// keys and others are the positions of the columns.
	keys, others []int
	numbered     *arrow.Schema
	// folders has each one's path below the root. Numbers goes by the encoded keys.
	folders []string
	numbers map[string]int64
}

func newPartitioner(rows *batcher, names []string) (*partitioner, error) {
	p, fields := &partitioner{batcher: rows, numbers: map[string]int64{}}, rows.layout.Fields()
	for _, name := range names {
		at := slices.IndexFunc(fields, func(f arrow.Field) bool { return strings.EqualFold(f.Name, strings.TrimSpace(name)) })
		switch {
		case at < 0:
			columns := algebra.Map(fields, func(f arrow.Field) string { return f.Name })
			return nil, fmt.Errorf("--partition-by %s is none of the result's columns: %s", name, strings.Join(columns, ", "))
		case slices.Contains(p.keys, at):
			return nil, fmt.Errorf("--partition-by names %s twice", name)
		case !keyName.MatchString(fields[at].Name):
			return nil, fmt.Errorf("--partition-by %s cannot name a folder; give it an alias of letters, digits and underscores", name)
		case rows.types[at].Kind() == schema.KindBytes, rows.types[at].Kind() == schema.KindFloat:
			return nil, fmt.Errorf("--partition-by %s holds bytes or floating-point numbers; cast it to a text, an exact number or a date", name)
		}
		p.keys = append(p.keys, at)
	}
	for at := range fields {
		if !slices.Contains(p.keys, at) {
			p.others = append(p.others, at)
		}
	}
	if p.others == nil {
		return nil, errors.New("--partition-by names every column, which leaves none for the files; select one more")
	}
	p.numbered = arrow.NewSchema(append(algebra.Pick(fields, p.others), arrow.Field{Name: partitionColumn, Type: arrow.PrimitiveTypes.Int64}), nil)
	return p, nil
}

// checkLayout refuses a root whose files lie in folders of other keys. Its rows could not be told from the new ones, and so not replaced.
func (p *partitioner) checkLayout(root string, existing []storage.Object) error {
	pattern := ""
	for _, at := range p.keys {
		pattern += p.layout.Field(at).Name + "=*/"
	}
	for _, file := range existing {
		if !storage.Pattern(pattern + "*").Matches(strings.TrimPrefix(file.Name, root+"/")) {
			return fmt.Errorf("%s does not lie in folders %s, and nothing was written; give another --output or --partition-by", file.Name, pattern)
		}
	}
	return nil
}

func (p *partitioner) Schema() *arrow.Schema { return p.numbered }

func (p *partitioner) Read() (arrow.RecordBatch, error) {
	batch, err := p.batcher.Read()
	if err != nil {
		return nil, err
	}
	numbers, values := backends.NewBuilder([]schema.Type{{Base: schema.BigInt}}), make([]schema.Value, len(p.keys))
	var key []byte
	for row := range int(batch.NumRows()) {
		key = key[:0]
		for i, at := range p.keys {
			values[i] = backends.Cell(batch.Column(at), row, p.types[at].Kind())
			key = schema.AppendKey(key, values[i], schema.BytewiseText)
		}
		number, known := p.numbers[string(key)]
		if !known {
			if err := p.addFolder(values); err != nil {
				return nil, err
			}
			number = int64(len(p.numbers))
			p.numbers[string(key)] = number
		}
		numbers.Append(0, schema.IntValue(number))
	}
	return array.NewRecordBatch(p.numbered, append(algebra.Pick(batch.Columns(), p.others), numbers.Flush().Column(0)), batch.NumRows()), nil
}

func (p *partitioner) addFolder(values []schema.Value) error {
	if len(p.folders) == mostPartitions {
		return fmt.Errorf("the rows fall into more than %d partitions; partition by coarser columns", mostPartitions)
	}
	names := make([]string, len(values))
	for i, at := range p.keys {
		var err error
		if names[i], err = load.FolderName(p.layout.Field(at).Name, values[i], p.types[at]); err != nil {
			return err
		}
	}
	p.folders = append(p.folders, strings.Join(names, "/"))
	return nil
}
