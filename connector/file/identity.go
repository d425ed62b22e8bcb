package file

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/zeebo/xxh3"
)

// fingerprint stands for the first bytes of a file, so it holds as the file grows, and in a copy. It is stored in checkpoints.
type fingerprint struct {
	length int64
	hash   uint64 // Of the start and the end of those bytes.
}

// fingerprintOf returns io.EOF if the file is shorter than length.
func fingerprintOf(f io.ReaderAt, length int64) (fingerprint, error) {
	const reach = 1 << 10
	n := min(length, reach)
	ends := make([]byte, 2*n)
	_, err := f.ReadAt(ends[:n], 0)
	if err == nil {
		_, err = f.ReadAt(ends[n:], length-n)
	}
	return fingerprint{length, xxh3.Hash(ends)}, err
}

func (p fingerprint) fits(f io.ReaderAt) bool {
	own, err := fingerprintOf(f, p.length)
	return err == nil && own == p
}

// isRotationOf reports whether a path is named as a rotated file would be: app.log.1 or app-2.log for app.log.
func isRotationOf(path, original string) bool {
	name := filepath.Base(original)
	rest, hasStem := strings.CutPrefix(filepath.Base(path), strings.TrimSuffix(name, filepath.Ext(name)))
	return hasStem && path != original && strings.IndexFunc(rest, unicode.IsPunct) == 0
}

// taken is a file that was whole when it was read. All of it is in the name of its split, since no more is kept of one that has ended.
type taken struct {
	path  string
	stamp uint64 // Of what a rename leaves alone.
	fingerprint
}

const takenSuffix = " (%x-%x-%x)"

func stampOf(e entry) uint64 {
	return xxh3.HashString(fmt.Sprint(fileID(e), e.info.ModTime().UnixNano()))
}

func (t taken) name() string { return t.path + fmt.Sprintf(takenSuffix, t.stamp, t.length, t.hash) }

func parseTaken(name string) (t taken, isTaken bool) {
	t.path = name[:max(strings.LastIndex(name, " ("), 0)]
	_, err := fmt.Sscanf(name[len(t.path):], takenSuffix, &t.stamp, &t.length, &t.hash)
	return t, err == nil
}
