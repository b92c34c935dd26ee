package parquet

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"golang.org/x/sync/errgroup"

	"kintsugi/backends/storage"
)

const (
	// widestGap is the most unwanted bytes that are fetched to save a request. A request ends once it has longestRequest.
	widestGap      = 32 << 10
	longestRequest = 32 << 20
	requestsAtOnce = 4
)

// Selection is a part of a file.
type Selection struct {
	// Columns has positions, and Names what each is to be called. Without any, the smallest column stands for the rows.
	Columns []int
	Names   []string
	Groups  []int
}

// Extract makes a Parquet file on disk from a part of another. It fetches little more than those pages, and does not decode them.
func Extract(ctx context.Context, store storage.Store, o storage.Object, wanted Selection, path string) (err error) {
	whole, err := readMetadata(ctx, store, o)
	if err != nil {
		return err
	}
	columns, err := whole.columns(o.Size)
	if err != nil {
		return err
	}
	part, err := whole.selected(columns, wanted)
	if err != nil {
		return err
	}
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, out.Close()) }()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requestsAtOnce)
	end := int64(len(magic))
	for _, request := range part.pack() {
		to := io.NewOffsetWriter(out, end)
		end += request.until - request.from
		group.Go(func() error {
			in, err := store.Read(ctx, o, request.from, request.until-request.from)
			if err != nil {
				return err
			}
			defer func() { _ = in.Close() }()
			_, err = io.Copy(to, in)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	trailer, err := part.trailer()
	if err != nil {
		return err
	}
	if _, err := out.WriteString(magic); err != nil {
		return err
	}
	_, err = out.WriteAt(trailer, end)
	return err
}

// selected describes a part of the file. Its chunks still have their old places.
func (m *metadata) selected(columns []Column, wanted Selection) (*metadata, error) {
	if len(wanted.Columns) == 0 {
		wanted.Columns, wanted.Names = []int{m.smallest(columns)}, []string{"unread"}
	}
	if slices.Max(wanted.Columns) >= len(columns) || len(wanted.Groups) > 0 && slices.Max(wanted.Groups) >= len(m.Groups) {
		return nil, errors.New("it was replaced by another file of the same name")
	}
	part := &metadata{Version: m.Version, CreatedBy: m.CreatedBy, Schema: []element{m.Schema[0]}, Groups: make([]rowGroup, len(wanted.Groups))}
	part.Schema[0].Children = thrift.New(int32(len(wanted.Columns)))
	for i, number := range wanted.Groups {
		part.Groups[i].Rows = m.Groups[number].Rows
		part.Rows += m.Groups[number].Rows
	}
	for i, position := range wanted.Columns {
		column, first := columns[position], len(part.Schema)
		part.Schema = append(part.Schema, m.Schema[column.elements.from:column.elements.until]...)
		part.Schema[first].Name = wanted.Names[i]
		for j, number := range wanted.Groups {
			for _, c := range m.Groups[number].Chunks[column.chunks.from:column.chunks.until] {
				c.Pages.Path = slices.Concat(wanted.Names[i:i+1], c.Pages.Path[1:])
				part.Groups[j].Chunks = append(part.Groups[j].Chunks, c)
				part.Groups[j].Bytes += c.Pages.Bytes
			}
		}
	}
	return part, nil
}

func (m *metadata) smallest(columns []Column) int {
	sizes := make([]int64, len(columns))
	for _, group := range m.Groups {
		for i, column := range columns {
			for _, c := range group.Chunks[column.chunks.from:column.chunks.until] {
				sizes[i] += c.Pages.StoredBytes
			}
		}
	}
	return slices.Index(sizes, slices.Min(sizes))
}

// pack lists the ranges that hold the chunks, and gives each chunk the place that it has once those follow one another.
func (m *metadata) pack() (requests []span[int64]) {
	var chunks []*chunk
	for _, group := range m.Groups {
		for i := range group.Chunks {
			chunks = append(chunks, &group.Chunks[i])
		}
	}
	slices.SortFunc(chunks, func(a, b *chunk) int { return cmp.Compare(a.Pages.start(), b.Pages.start()) })
	// placed is where the last request starts in the new file.
	placed := int64(len(magic))
	for _, c := range chunks {
		start := c.Pages.start()
		if requests == nil {
			requests = []span[int64]{{start, start}}
		}
		last := &requests[len(requests)-1]
		if start > last.until+widestGap || last.until-last.from >= longestRequest {
			placed += last.until - last.from
			requests = append(requests, span[int64]{start, start})
			last = &requests[len(requests)-1]
		}
		last.until = max(last.until, start+c.Pages.StoredBytes)
		shift := placed - last.from
		if c.Pages.DictionaryAt != start {
			c.Pages.DictionaryAt = 0
		} else {
			c.Pages.DictionaryAt += shift
		}
		c.Offset, c.Pages.DataAt = 0, max(c.Pages.DataAt, start)+shift
	}
	return requests
}
