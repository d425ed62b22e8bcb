package disk

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// syncedFile says how far the log had been synced, which tells damage to the last writes from a crash among them.
// It is written after each sync and never synced itself, so a loss of power may leave it behind, but never ahead.
const syncedFile = "SYNCED"

// logPlace is an offset in one of Pebble's numbered logs.
type logPlace struct{ log, offset uint64 }

func logNumber(name string) uint64 {
	number, _ := strconv.ParseUint(strings.TrimSuffix(filepath.Base(name), ".log"), 10, 64) // Pebble names them.
	return number
}

// syncMark is the open syncedFile.
type syncMark struct {
	mutex sync.Mutex
	file  vfs.File
}

func (m *syncMark) open(files FS, path string) error {
	file, err := files.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	if err := file.Sync(); err != nil { // What it said of an earlier store must not come back.
		return errors.Join(err, file.Close())
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.file = file
	return nil
}

func (m *syncMark) set(place logPlace) {
	order := binary.LittleEndian
	content := order.AppendUint64(order.AppendUint64(make([]byte, 0, 20), place.log), place.offset)
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.file != nil {
		_, _ = m.file.WriteAt(order.AppendUint32(content, crc32.ChecksumIEEE(content)), 0) // It may lag.
	}
}

func (m *syncMark) close() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.file != nil {
		_, m.file = m.file.Close(), nil
	}
}

// syncedPlace returns what syncedFile says, or the zero place if it is missing or torn.
func (d *Dir) syncedPlace() logPlace {
	order := binary.LittleEndian
	content, err := d.readFile(d.name(syncedFile))
	if err != nil || len(content) != 20 || crc32.ChecksumIEEE(content[:16]) != order.Uint32(content[16:]) {
		return logPlace{}
	}
	return logPlace{order.Uint64(content), order.Uint64(content[8:])}
}

// markedLog is a log that reports each of its syncs.
type markedLog struct {
	vfs.File
	mark    *syncMark
	written logPlace
}

func (m *syncMark) watch(name string, log vfs.File) vfs.File {
	return &markedLog{File: log, mark: m, written: logPlace{log: logNumber(name)}}
}

func (f *markedLog) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	f.written.offset += uint64(n)
	return n, err
}

func (f *markedLog) SyncData() error {
	err := f.File.SyncData()
	if err == nil {
		f.mark.set(f.written)
	}
	return err
}
