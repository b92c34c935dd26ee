package load

import (
	"archive/zip"
	"bufio"
	"compress/bzip2"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
)

// The limits of unpacking. Past its first freeBytes, a source may grow by maxGrowth, which tables do not come near.
const (
	maxLayers = 3
	maxGrowth = 500
	freeBytes = 16 << 20
)

var (
	errGrowth = fmt.Errorf("it unpacks to more than %d times its size; if that is right, unpack it first, or pipe it in", maxGrowth)
	errLayers = fmt.Errorf("it is packed more than %d times over; unpack it first", maxLayers)

	bzip2Start = regexp.MustCompile(`^BZh[1-9](1AY&SY|\x17rE8P)`)
)

// growth compares the bytes that the outermost layer has taken with those that all layers have given.
type growth struct{ packed, unpacked uint64 }

func (g *growth) allows(more uint64) bool {
	limit := max(freeBytes, maxGrowth*g.packed)
	return more <= limit && g.unpacked+more <= limit
}

type packedBytes struct {
	in     io.Reader
	growth *growth
}

func (r packedBytes) Read(p []byte) (int, error) {
	n, err := r.in.Read(p)
	r.growth.packed += uint64(n)
	return n, err
}

type unpackedBytes struct {
	ctx    context.Context
	in     io.Reader
	growth *growth
}

func (r unpackedBytes) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.in.Read(p)
	if !r.growth.allows(uint64(n)) {
		return 0, errGrowth
	}
	r.growth.unpacked += uint64(n)
	return n, err
}

// openLayer reads what an archive or a compressed stream holds.
func (o *opener) openLayer(ctx context.Context, p *part, content io.Reader) error {
	if o.layers == maxLayers {
		return errLayers
	}
	o.layers++
	defer func() { o.layers-- }()
	return o.open(ctx, p, unpackedBytes{ctx, content, &o.growth}, "")
}

func gunzip(in io.Reader) (io.Reader, error)  { return gzip.NewReader(in) }
func bunzip2(in io.Reader) (io.Reader, error) { return bzip2.NewReader(in), nil }

func (o *opener) decompress(ctx context.Context, p *part, in io.Reader, decoder func(io.Reader) (io.Reader, error)) error {
	if o.layers == 0 {
		in = bufio.NewReader(packedBytes{in, &o.growth})
	}
	content, err := decoder(in)
	if err != nil {
		return err
	}
	return o.openLayer(ctx, p, content)
}

// otherWorkbooks lists the spreadsheets that are zip archives and are not read, by a file that each has.
var otherWorkbooks = map[string]string{
	"xl/workbook.bin": "an .xlsb workbook", "META-INF/manifest.xml": "an OpenDocument file", "Index/Document.iwa": "a Numbers document",
}

func (o *opener) openZip(ctx context.Context, p *part, file string) error {
	archive, err := zip.OpenReader(file)
	if err != nil {
		return fmt.Errorf("the zip archive is damaged or cut short: %w", err)
	}
	defer func() { _ = archive.Close() }()
	if o.layers == 0 {
		info, err := os.Stat(file)
		if err != nil {
			return err
		}
		o.growth.packed = uint64(info.Size())
	}
	for _, member := range archive.File {
		if member.Name == workbookFile {
			return o.openWorkbook(ctx, p, file, &archive.Reader)
		}
		if kind, other := otherWorkbooks[member.Name]; other {
			return fmt.Errorf("it is %s; %s", kind, saveAsWorkbook)
		}
	}
	members, err := o.chooseMembers(archive.File)
	if err != nil {
		return err
	}
	if _, err := o.unpackedSize(members); err != nil {
		return err
	}
	for i, member := range members {
		inner := p.within("file", member.Name)
		inner.path = path.Join(path.Dir(p.path), member.Name)
		if err := o.openMember(ctx, inner, member); err != nil {
			return inner.named(err)
		}
		o.source.position = o.source.size * int64(i+1) / int64(len(members))
	}
	return nil
}

// unpackedSize refuses at once what would pass the limit. archive/zip holds each file to the size that it declares.
func (o *opener) unpackedSize(members []*zip.File) (size uint64, err error) {
	for _, member := range members {
		if !o.growth.allows(member.UncompressedSize64) || !o.growth.allows(size+member.UncompressedSize64) {
			return 0, errGrowth
		}
		size += member.UncompressedSize64
	}
	return size, nil
}

func (o *opener) openMember(ctx context.Context, p *part, member *zip.File) error {
	const encrypted = 1
	if member.Flags&encrypted != 0 {
		return errors.New("it has a password; unpack it first")
	}
	content, err := member.Open()
	if err != nil {
		return fmt.Errorf("%w; unpack it first", err)
	}
	defer func() { _ = content.Close() }()
	return o.openLayer(ctx, p, content)
}

// chooseMembers takes several files only if it is told to, as they may be different tables.
func (o *opener) chooseMembers(all []*zip.File) ([]*zip.File, error) {
	members := slices.DeleteFunc(slices.Clone(all), func(member *zip.File) bool {
		return member.FileInfo().IsDir() || isBookkeeping(member.Name)
	})
	name := func(member *zip.File) string { return member.Name }
	switch {
	case len(members) == 0:
		return nil, errors.New("the zip archive has no files")
	case o.Members != nil:
		return matching(members, name, "--member", o.Members)
	case len(members) > 1:
		return nil, fmt.Errorf("the zip archive has %d files: %s; give --member with the name of one, or a pattern such as '*.csv'",
			len(members), listed(members, name))
	}
	return members, nil
}

// matching keeps the items that a flag's patterns match, with or without their folders. Each pattern must match one.
func matching[T any](items []T, name func(T) string, flag string, patterns []string) ([]T, error) {
	matches := func(pattern string, item T) bool {
		whole, _ := path.Match(pattern, name(item))
		base, _ := path.Match(pattern, path.Base(name(item)))
		return whole || base || strings.EqualFold(pattern, name(item))
	}
	for _, pattern := range patterns {
		if !slices.ContainsFunc(items, func(item T) bool { return matches(pattern, item) }) {
			return nil, fmt.Errorf("%s %q matches none of %s", flag, pattern, listed(items, name))
		}
	}
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool {
		return !slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, item) })
	}), nil
}

func listed[T any](items []T, name func(T) string) string {
	const most = 10
	var names []string
	for _, item := range items[:min(len(items), most)] {
		names = append(names, fmt.Sprintf("%q", name(item)))
	}
	if len(items) > most {
		names = append(names, "…")
	}
	return strings.Join(names, ", ")
}
