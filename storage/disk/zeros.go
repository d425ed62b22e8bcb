package disk

import "github.com/cockroachdb/pebble/v2/vfs"

const (
	// smallSync is the most that a log grows between two syncs for zeros to be worth writing.
	smallSync  = 8 << 10
	zerosAhead = 256 << 10
)

// zeroedLog is a new log that keeps zeros ahead of its end while its syncs are small. Such a sync then
// only overwrites, and need not also commit the file system's journal. Pebble reads zeros as the end.
type zeroedLog struct {
	vfs.File
	written, synced, size int64
}

func (f *zeroedLog) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	f.written += int64(n)
	return n, err
}

func (f *zeroedLog) SyncData() error {
	if f.written-f.synced <= smallSync && f.written > max(f.size, smallSync) {
		if _, err := f.WriteAt(make([]byte, zerosAhead), f.written); err != nil {
			return err
		}
		f.size = f.written + zerosAhead
	}
	f.synced = f.written
	return f.File.SyncData()
}
