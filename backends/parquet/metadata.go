package parquet

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"kintsugi/backends/storage"
)

const (
	magic = "PAR1"
	// trailerBytes holds the footer's length and the magic. tailBytes brings most footers along with those.
	trailerBytes = 8
	tailBytes    = 64 << 10
	// mostFooterBytes is far above any real footer.
	mostFooterBytes = 256 << 20
)

// ErrOtherFormat reports a file that does not end as Parquet does.
var ErrOtherFormat = errors.New("it is not a whole Parquet file")

// These are the parts of the format's Thrift definition that a reader needs. The library's own structs cannot tell a count
// of zero from none. What is left out here, such as Bloom filters and page indexes, is also left out of an extract.
type (
	metadata struct {
		Version   int32      `thrift:"1,required"`
		Schema    []element  `thrift:"2,required"`
		Rows      int64      `thrift:"3,required"`
		Groups    []rowGroup `thrift:"4,required"`
		CreatedBy string     `thrift:"6,optional"`
	}
	element struct {
		Type       thrift.Null[format.Type]                `thrift:"1,optional"`
		Length     thrift.Null[int32]                      `thrift:"2,optional"`
		Repetition thrift.Null[format.FieldRepetitionType] `thrift:"3,optional"`
		Name       string                                  `thrift:"4,required"`
		Children   thrift.Null[int32]                      `thrift:"5,optional"`
		Converted  thrift.Null[deprecated.ConvertedType]   `thrift:"6,optional"`
		Scale      thrift.Null[int32]                      `thrift:"7,optional"`
		Precision  thrift.Null[int32]                      `thrift:"8,optional"`
		ID         thrift.Null[int32]                      `thrift:"9,optional"`
		Logical    format.LogicalType                      `thrift:"10,optional"`
	}
	rowGroup struct {
		Chunks []chunk `thrift:"1,required"`
		Bytes  int64   `thrift:"2,required"`
		Rows   int64   `thrift:"3,required"`
	}
	chunk struct {
		OtherFile string `thrift:"1,optional"`
		Offset    int64  `thrift:"2,required"`
		Pages     pages  `thrift:"3,required"`
	}
	pages struct {
		Type         int32       `thrift:"1,required"`
		Encodings    []int32     `thrift:"2,required"`
		Path         []string    `thrift:"3,required"`
		Codec        int32       `thrift:"4,required"`
		Values       int64       `thrift:"5,required"`
		Bytes        int64       `thrift:"6,required"`
		StoredBytes  int64       `thrift:"7,required"`
		DataAt       int64       `thrift:"9,required"`
		DictionaryAt int64       `thrift:"11,optional"`
		Statistics   *statistics `thrift:"12,optional"`
	}
	statistics struct {
		// OldMax and OldMin were compared as signed values, whatever their type.
		OldMax []byte             `thrift:"1,optional"`
		OldMin []byte             `thrift:"2,optional"`
		Nulls  thrift.Null[int64] `thrift:"3,optional"`
		Max    []byte             `thrift:"5,optional"`
		Min    []byte             `thrift:"6,optional"`
	}
)

func errDamaged(cause error) error { return fmt.Errorf("its Parquet footer is damaged: %w", cause) }

func readMetadata(ctx context.Context, store storage.Store, o storage.Object) (*metadata, error) {
	tail, err := storage.ReadRange(ctx, store, o, max(o.Size-tailBytes, 0), min(o.Size, tailBytes))
	if err != nil {
		return nil, err
	}
	if len(tail) < len(magic)+trailerBytes || !bytes.HasSuffix(tail, []byte(magic)) {
		return nil, ErrOtherFormat
	}
	tail, length := tail[:len(tail)-trailerBytes], int64(binary.LittleEndian.Uint32(tail[len(tail)-trailerBytes:]))
	if length > min(o.Size-trailerBytes, mostFooterBytes) {
		return nil, errDamaged(fmt.Errorf("it claims %d bytes", length))
	}
	if length > int64(len(tail)) {
		if tail, err = storage.ReadRange(ctx, store, o, o.Size-trailerBytes-length, length); err != nil {
			return nil, err
		}
	}
	m, footer := &metadata{}, tail[int64(len(tail))-length:]
	in := boundedReader{new(thrift.CompactProtocol).NewReaderFromBytes(bytes.Clone(footer)), len(footer)}
	if err := thrift.NewDecoder(in).Decode(m); err != nil {
		return nil, errDamaged(err)
	}
	return m, nil
}

// boundedReader refuses a list that cannot fit its footer. The decoder would set aside the memory first.
type boundedReader struct {
	thrift.BytesReader
	bytes int
}

func (r boundedReader) ReadList() (thrift.List, error) {
	list, err := r.BytesReader.ReadList()
	if err == nil && int(list.Size) > r.bytes-r.BytesRead() {
		err = io.ErrUnexpectedEOF
	}
	return list, err
}

// Discard lets the decoder skip a field. Without it, the decoder would read past the field on a copy, and lose its place.
func (r boundedReader) Discard(n int) (int, error) {
	return r.BytesReader.(interface{ Discard(int) (int, error) }).Discard(n)
}

// trailer spells all that follows a file's pages.
func (m *metadata) trailer() ([]byte, error) {
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), m)
	return append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...), err //nolint:gosec // It was read so.
}

// start is where a chunk's first page lies. Some writers give a dictionary's place as 0 where there is none.
func (p *pages) start() int64 {
	if p.DictionaryAt >= int64(len(magic)) && (p.DictionaryAt < p.DataAt || p.DataAt == 0) {
		return p.DictionaryAt
	}
	return p.DataAt
}
