package schema

import (
	"encoding/binary"
	"slices"
)

// Geometry is the type of a spatial column. Its values are MySQL's: an SRID of four bytes, and then little-endian WKB.
type Geometry struct {
	// Shape is the type's name, as SHOW CREATE TABLE spells it.
	Shape string `json:"shape"`
	// SRID counts only where HasSRID says that the column demands one.
	SRID    uint32 `json:"srid,omitempty"`
	HasSRID bool   `json:"has_srid,omitempty"`
}

// The type codes of WKB. A column of anyShape takes them all.
const (
	anyShape = iota
	wkbPoint
	wkbLineString
	wkbPolygon
	wkbMultiPoint
	wkbMultiLineString
	wkbMultiPolygon
	wkbCollection
)

// shapes names the types by their codes.
var shapes = []string{"geometry", "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon", "geomcollection"}

// GeometryNamed finds a spatial type by its lower-case name.
func GeometryNamed(name string) (Geometry, bool) {
	if name == "geometrycollection" {
		name = shapes[wkbCollection]
	}
	if !slices.Contains(shapes, name) {
		return Geometry{}, false
	}
	return Geometry{Shape: name}, true
}

// Admit fails for a value that MySQL would not store in a column of the type.
func (g Geometry) Admit(v Value, column string) error {
	if v.IsNull() {
		return nil
	}
	r := wkbReader{rest: v.Text()}
	srid := r.number()
	r.geometry(uint32(slices.Index(shapes, g.Shape)), 0)
	switch {
	case r.malformed || r.rest != "":
		return ErrNotGeometry.Errorf("Cannot get geometry object from data you send to the GEOMETRY field '%s', of type %s", column, g.Shape)
	case g.HasSRID && srid != g.SRID:
		return ErrWrongSRID.Errorf("The SRID of the geometry does not match the SRID of the column '%s'. "+
			"The SRID of the geometry is %d, but the SRID of the column is %d. "+
			"Consider changing the SRID of the geometry or the SRID property of the column.", column, srid, g.SRID)
	}
	return nil
}

// wkbReader checks the structure of a value. Once that is malformed, it reads only zeros.
type wkbReader struct {
	rest      string
	malformed bool
}

func (r *wkbReader) require(condition bool) { r.malformed = r.malformed || !condition }

func (r *wkbReader) take(length int64) string {
	r.require(length <= int64(len(r.rest)))
	if r.malformed {
		return ""
	}
	taken := r.rest[:length]
	r.rest = r.rest[length:]
	return taken
}

func (r *wkbReader) number() uint32 {
	var raw [4]byte
	copy(raw[:], r.take(int64(len(raw))))
	return binary.LittleEndian.Uint32(raw[:])
}

func (r *wkbReader) count(least uint32) uint32 {
	count := r.number()
	r.require(count >= least)
	return count
}

func (r *wkbReader) points(count uint32) {
	const pointBytes = 16
	r.take(int64(count) * pointBytes)
}

func (r *wkbReader) geometry(wanted uint32, depth int) {
	const littleEndian, deepest, shortestLine, shortestRing = "\x01", 100, 2, 4
	r.require(r.take(1) == littleEndian && depth <= deepest)
	shape := r.number()
	isMulti := shape >= wkbMultiPoint && shape <= wkbMultiPolygon
	r.require(wanted == anyShape || wanted == shape || wanted == wkbCollection && isMulti)
	switch {
	case shape == wkbPoint:
		r.points(1)
	case shape == wkbLineString:
		r.points(r.count(shortestLine))
	case shape == wkbPolygon:
		for left := r.count(1); left > 0 && !r.malformed; left-- {
			r.points(r.count(shortestRing))
		}
	case isMulti:
		for left := r.count(1); left > 0 && !r.malformed; left-- {
			r.geometry(shape-wkbMultiPoint+wkbPoint, depth+1)
		}
	case shape == wkbCollection:
		for left := r.count(0); left > 0 && !r.malformed; left-- {
			r.geometry(anyShape, depth+1)
		}
	default:
		r.malformed = true
	}
}
