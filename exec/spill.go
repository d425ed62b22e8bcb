package exec

import (
	"errors"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/packed"
)

// spillFile is the temporary file that a vertex's shards share. It is made at the first write.
type spillFile struct {
	mutex    sync.Mutex
	file     *os.File
	isLinked bool
	length   int64
}

// reserve returns the place for that many more bytes.
func (f *spillFile) reserve(dir string, bytes int) (offset int64, err error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.file == nil {
		if f.file, err = os.CreateTemp(dir, "flowsql-spill-*"); err != nil {
			return 0, err
		}
		// Without a name it cannot outlive the process. Windows does not allow that.
		f.isLinked = os.Remove(f.file.Name()) != nil
	}
	f.length += int64(bytes)
	return f.length - int64(bytes), nil
}

func (f *spillFile) close() {
	if f.file == nil {
		return
	}
	// Nothing in it is needed any more, so neither failure loses anything.
	if _ = f.file.Close(); f.isLinked {
		_ = os.Remove(f.file.Name())
	}
	f.file = nil
}

func spillError(err error) error {
	code := sqlerr.IOError
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		code = sqlerr.DiskFull
	}
	return sqlerr.New(code, "could not spill to disk: %v", err).
		WithHint("The query needs more than --memory-limit. It spills under --data, or else in TMPDIR.")
}

// block is a parcel in a spill file.
type block struct {
	offset       int64
	length, rows int
	port         int
}

// run is blocks in the order in which they were written.
type run []block

func (r run) rows() (rows int) {
	for _, b := range r {
		rows += b.rows
	}
	return rows
}

// spillSpace is a shard's use of its vertex's file, and its part of the memory limit.
type spillSpace struct {
	flow   *Flow
	vertex *vertex
	buffer packed.Writer
	// isUnchecked says that state has been added since the flow last had the chance to spill it.
	isUnchecked bool
}

// share is Flow.share for one shard.
func (d *spillSpace) share(divisor int) int {
	return max(d.flow.share(divisor)/len(d.vertex.shards), 1)
}

func (d *spillSpace) allowance() *allowance {
	return &allowance{rows: max(d.flow.stepBatches()*d.flow.BatchSize/len(d.vertex.shards), 1), bytes: d.share(stepShare)}
}

// awaitsCheck reports whether the step should end before the operator makes its result, after which it cannot spill.
func (d *spillSpace) awaitsCheck(operator spiller) bool {
	awaits := d.isUnchecked && operator.spillable() > d.share(smallShare)
	d.isUnchecked = false
	return awaits
}

// write adds rows to a run.
func (d *spillSpace) write(to *run, batch *vector.Batch, port int) error {
	if err := d.flow.checkCancelled(); err != nil || batch.Rows == 0 {
		return err
	}
	d.buffer = d.buffer[:0]
	d.buffer.Batch(batch)
	offset, err := d.vertex.disk.reserve(d.flow.SpillDir, len(d.buffer))
	if err == nil {
		_, err = d.vertex.disk.file.WriteAt(d.buffer, offset)
	}
	if err != nil {
		return spillError(err)
	}
	*to = append(*to, block{offset, len(d.buffer), batch.Rows, port})
	return nil
}

// read takes the first block off a run.
func (d *spillSpace) read(from *run) (parcel, error) {
	if err := d.flow.checkCancelled(); err != nil {
		return parcel{}, err
	}
	first := (*from)[0]
	*from, d.buffer = (*from)[1:], slices.Grow(d.buffer[:0], first.length)[:first.length]
	if _, err := d.vertex.disk.file.ReadAt(d.buffer, first.offset); err != nil {
		return parcel{}, spillError(err)
	}
	reader := packed.Reader(d.buffer)
	return parcel{Batch: reader.Batch(), port: first.port}, nil
}

// readSome takes blocks off a run until the allowance is spent.
func (d *spillSpace) readSome(from *run, left *allowance) (parcels []parcel, err error) {
	for len(*from) > 0 && left.isLeft() {
		p, err := d.read(from)
		if err != nil {
			return nil, err
		}
		left.spend(p.Batch)
		parcels = append(parcels, p)
	}
	return parcels, nil
}

// Rows are split by the bits of their hashes that choose neither a shard nor a slot in a table.
const (
	splitBits   = 6
	splitWays   = 1 << splitBits
	splitLevels = 24 / splitBits
)

// split is rows on disk, in parts by the hashes of their keys. A part that is too large is split again, at the next level.
type split struct {
	level int
	parts [splitWays]run
}

// sortOut returns the rows of each part.
func (s *split) sortOut(keys []*vector.Vector, rows int) (byPart [splitWays][]uint32) {
	shift := 32 + splitBits*s.level
	for row, hash := range vector.Hash(keys, rows) {
		part := hash >> shift % splitWays
		byPart[part] = append(byPart[part], uint32(row))
	}
	return byPart
}

// scatter adds rows to a split, given the columns of their keys.
func (d *spillSpace) scatter(to *split, batch *vector.Batch, port int, keys []int) error {
	for _, piece := range appendSlices(nil, batch, splitWays*d.flow.BatchSize) {
		for part, rows := range to.sortOut(vector.Gather(piece.Columns, keys), piece.Rows) {
			for rows := range slices.Chunk(rows, 2*d.flow.BatchSize) {
				if err := d.write(&to.parts[part], piece.Take(rows), port); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// joinedByPort returns each series of parcels for one port as one, so that its parts on disk are not tiny.
func joinedByPort(parcels []parcel) (joined []parcel) {
	var series []*vector.Batch
	for i, p := range parcels {
		if series = append(series, p.Batch); i+1 == len(parcels) || parcels[i+1].port != p.port {
			joined, series = append(joined, parcel{Batch: vector.Concat(series), port: p.port}), nil
		}
	}
	return joined
}

// firstColumns returns the places of that many columns at the start of a batch.
func firstColumns(n int) []int {
	columns := make([]int, n)
	for i := range columns {
		columns[i] = i
	}
	return columns
}
