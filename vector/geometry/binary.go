package geometry

import (
	"encoding/binary"
	"math"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

// PostGIS's extended WKB has flags above the kind, where ISO's adds thousands to it.
const hasSRID, hasZOrM, isoDimensions = 0x20000000, 0xc0000000, 1000

var errNotWKB = sqlerr.New(sqlerr.InvalidBinaryRepresentation, "invalid WKB for type geometry")

// FromWKB appends the geometry in well-known binary, which may have either byte order, and an SRID.
func FromWKB(dst, data []byte) ([]byte, error) {
	r := wkbReader{unread: data, out: dst}
	if r.value(Collection, 0); len(r.unread) > 0 {
		r.fail(errNotWKB)
	}
	return r.out, r.err
}

// wkbReader copies what it reads. After its first error it reads only zeros.
type wkbReader struct {
	unread, out []byte
	isBigEndian bool
	err         error
}

func (r *wkbReader) fail(err error) {
	if r.err == nil && err != nil {
		r.err, r.unread = err, nil
	}
}

// number reads an unsigned one of up to 8 bytes.
func (r *wkbReader) number(size int) uint64 {
	if len(r.unread) < size {
		r.fail(errNotWKB)
		return 0
	}
	var word [8]byte
	field := r.unread[:size]
	if r.unread = r.unread[size:]; r.isBigEndian {
		copy(word[8-size:], field)
		return binary.BigEndian.Uint64(word[:])
	}
	copy(word[:], field)
	return binary.LittleEndian.Uint64(word[:])
}

func (r *wkbReader) pair() (x, y float64) {
	return math.Float64frombits(r.number(8)), math.Float64frombits(r.number(8))
}

// repeat copies a count, and calls item that many times.
func (r *wkbReader) repeat(item func()) {
	n := int(r.number(countSize))
	for r.out = appendCount(r.out, n); n > 0 && r.err == nil; n-- {
		item()
	}
}

func (r *wkbReader) keep(out []byte, err error) {
	r.out = out
	r.fail(err)
}

// value copies a geometry that may be a member of the given kind.
func (r *wkbReader) value(within Kind, depth int) {
	order := r.number(1)
	r.isBigEndian = order == 0
	code := r.number(4)
	if code&hasSRID != 0 {
		r.fail(CheckSRID(int(r.number(4))))
	}
	switch kind := Kind(code &^ hasSRID); {
	case order > 1:
		r.fail(errNotWKB)
	case kind&hasZOrM != 0, kind > isoDimensions && kind < 4*isoDimensions:
		r.fail(errDimensions)
	case kind < Point, kind > Collection, within != Collection && kind != within.single():
		r.fail(errNotWKB)
	case depth > maxDepth:
		r.fail(errTooDeep)
	case kind == Point:
		if x, y := r.pair(); math.IsNaN(x) && math.IsNaN(y) {
			r.out = appendEmptyPoint(r.out)
		} else {
			r.keep(AppendPoint(r.out, x, y))
		}
	case kind == LineString:
		r.out = appendHeader(r.out, kind)
		r.path(kind)
	case kind == Polygon:
		r.out = appendHeader(r.out, kind)
		r.repeat(func() { r.path(kind) })
	default:
		r.out = appendHeader(r.out, kind)
		r.repeat(func() { r.value(kind, depth+1) })
	}
}

func (r *wkbReader) path(of Kind) {
	start := len(r.out) + countSize
	r.repeat(func() {
		x, y := r.pair()
		r.keep(appendPair(r.out, x, y))
	})
	r.fail(checkPath(of, r.out[start:]))
}
