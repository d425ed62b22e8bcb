package disk

import (
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Pebble takes a file that ends too soon for the work of a crash, and opens what came before. So a directory
// that was closed in good order gets a seal, which lists the store's files as they must be found.

// sealedFile is what is checked of a file. Tables are large and carry checksums of their own.
type sealedFile struct {
	Size     int64  `json:"size"`
	Checksum uint32 `json:"crc32,omitempty"`
}

func (d *Dir) survey() (map[string]sealedFile, error) {
	names, err := d.fs.List(d.name(storeDir))
	files := map[string]sealedFile{}
	for i := 0; i < len(names) && err == nil; i++ {
		path := d.fs.PathJoin(d.name(storeDir), names[i])
		var info fs.FileInfo
		if info, err = d.fs.Stat(path); err != nil || names[i] == lockFile {
			continue
		}
		file := sealedFile{Size: info.Size()}
		if strings.HasPrefix(names[i], "MANIFEST") {
			var content []byte
			content, err = d.readFile(path)
			file.Checksum = crc32.ChecksumIEEE(content)
		}
		files[names[i]] = file
	}
	return files, err
}

func (d *Dir) seal() error {
	files, err := d.survey()
	if err = errors.Join(err, syncDir(d.fs, d.name(storeDir))); err != nil {
		return err
	}
	maps.DeleteFunc(files, func(name string, _ sealedFile) bool { return isLog(name) }) // They are empty of changes.
	text, err := json.Marshal(files)
	if err == nil {
		err = d.writeFile(d.name(sealFile+".new"), text)
	}
	if err != nil {
		return err
	}
	return errors.Join(d.fs.Rename(d.name(sealFile+".new"), d.name(sealFile)), syncDir(d.fs, d.path))
}

// checkFiles refuses a store that is not as it was sealed or, after a crash, has lost its log or a part of it.
func (d *Dir) checkFiles() error {
	found, err := d.survey()
	if err != nil {
		return describe(d.path, "open", err)
	}
	text, err := d.readFile(d.name(sealFile))
	if errors.Is(err, fs.ErrNotExist) {
		logs := slices.DeleteFunc(slices.Sorted(maps.Keys(found)), func(name string) bool { return !isLog(name) })
		if len(logs) == 0 {
			return Damaged(d.path, "its write-ahead log is missing")
		}
		return d.checkLog(logs[len(logs)-1]) // Pebble allows no fault in the earlier ones.
	} else if err != nil {
		return describe(d.path, "read", err)
	}
	var sealed map[string]sealedFile
	if err := json.Unmarshal(text, &sealed); err != nil {
		return Damaged(d.path, "the file %s cannot be read: %v", sealFile, err)
	}
	for _, name := range slices.Sorted(maps.Keys(sealed)) {
		if file, exists := found[name]; !exists {
			return Damaged(d.path, "the file %s/%s is missing", storeDir, name)
		} else if file != sealed[name] {
			return Damaged(d.path, "the file %s/%s has changed since the database was closed", storeDir, name)
		}
	}
	return describe(d.path, "write to", errors.Join(d.fs.Remove(d.name(sealFile)), syncDir(d.fs, d.path)))
}

func isLog(name string) bool { return strings.HasSuffix(name, ".log") }

// logKeepingFS puts off the removal of logs until release. While it opens, Pebble removes
// the old ones before it makes the next, and a crash in between would look like damage.
type logKeepingFS struct {
	FS
	mutex      sync.Mutex
	kept       []string
	isReleased bool
}

func (f *logKeepingFS) Remove(name string) error {
	f.mutex.Lock()
	keeps := isLog(name) && !f.isReleased
	if keeps {
		f.kept = append(f.kept, name)
	}
	if f.mutex.Unlock(); keeps {
		return nil
	}
	return f.FS.Remove(name)
}

func (f *logKeepingFS) release() error {
	f.mutex.Lock()
	f.isReleased = true
	f.mutex.Unlock()
	for _, name := range f.kept {
		_ = f.FS.Remove(name) // Pebble ignores it, and tries again when it next opens.
	}
	return nil
}

func (d *Dir) readFile(path string) ([]byte, error) {
	file, err := d.fs.Open(path)
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(file)
	return content, errors.Join(err, file.Close())
}

func (d *Dir) writeFile(path string, content []byte) error {
	file, err := d.fs.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Sync(), file.Close())
}

func syncDir(files FS, path string) error {
	dir, err := files.OpenDir(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
