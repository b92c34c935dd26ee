package mapping

import (
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"

	"kintsugi/ingest/cdc/source"
	"kintsugi/schema"
)

// KeySet has the hashes of some keys of a table, in ascending order. It is stored, so the hash must not change between releases.
type KeySet []uint64

func (s KeySet) has(hash uint64) bool {
	_, found := slices.BinarySearch(s, hash)
	return found
}

// hashKey differs between tables.
func (m *Mapping) hashKey(key string) uint64 { return xxhash.Sum64String(m.To + "\x00" + key) }

// Touches gives the hash of the key whose row the op replaces or removes, if it is for one row of a table.
func (op *Op) Touches() (key uint64, ok bool) {
	return op.mapping.hashKey(op.key), op.kind == put || op.kind == remove
}

// Empties reports whether the op removes all of its mapping's rows.
func (op *Op) Empties() bool { return op.kind == empty }

// Checksum stands for a row of a mapping's table. It covers the columns that the mapping computes from the source's row alone.
type Checksum struct {
	Key, Row uint64
	// Name spells the key.
	Name string
}

// ChecksumOfSource is that of the row that the table should have for a source's row. It reports false if it should have none.
func (m *Mapping) ChecksumOfSource(row source.Row) (Checksum, bool, error) {
	ops, err := m.Copied(nil, row, Mode{})
	at := slices.IndexFunc(ops, func(op Op) bool { return op.kind == put })
	if at < 0 {
		return Checksum{}, false, err
	}
	return m.checksum(ops[at].row), true, nil
}

// ChecksumOfStored is that of a row of the table. It reports false for another mapping's row, and one that is kept only as history.
func (m *Mapping) ChecksumOfStored(row []schema.Value) (Checksum, bool) {
	if !m.target.isPresent(row) || !m.own.marks(m.target, row) {
		return Checksum{}, false
	}
	return m.checksum(row), true
}

// checksum goes by the bytes of a text, whatever its collation.
func (m *Mapping) checksum(row []schema.Value) Checksum {
	var encoded []byte
	for _, list := range [][]assignment{m.key, m.values} {
		for _, a := range list {
			v := row[a.ordinal]
			if v.Kind() != schema.KindText {
				encoded = schema.AppendKey(encoded, v, 0)
				continue
			}
			encoded = append(binary.AppendUvarint(encoded, uint64(len(v.Text()))+1), v.Text()...)
		}
	}
	return Checksum{Key: m.hashKey(m.target.encode(row)), Row: xxhash.Sum64(encoded), Name: m.target.spell(row)}
}

// ShowsExtraRows reports whether a stored row that the source lacks is a fault. It could also be another source's, or history.
func (m *Mapping) ShowsExtraRows() bool { return !m.mingled && m.target.showsPresence() }

// Table is the router's.
func (m *Mapping) Table() *schema.Table { return m.target.table }
