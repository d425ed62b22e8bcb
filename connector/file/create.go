package file

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/object"
	"github.com/flowsql/flowsql/internal/sqlerr"
)

// Output is a file or an object being written. Readers see none of it until Commit, and then all of it.
type Output interface {
	io.Writer
	Commit() error
	Abort()
}

// diskOutput is written under a temporary name, and then renamed.
type diskOutput struct {
	file      *os.File
	tree      tree
	path      string // As the user gave it.
	name      string
	temporary string // Empty for a device, a pipe or a descriptor, which is written in place.
	ended     bool
}

// CreateAt starts an Output that will replace whatever is at a path or a URL. It also returns the options that are left for the format.
func (a Access) CreateAt(ctx context.Context, path string, options map[string]string) (Output, map[string]string, error) {
	if !object.IsURL(path) {
		out, err := a.create(path)
		return out, options, err
	}
	client, err := object.NewClient(path, connector.NewOptions(options))
	if err != nil {
		return nil, nil, err
	}
	if strings.HasSuffix(path, "/") || path+"/" == client.Root() {
		return nil, nil, isDirectory(path).WithHint("End the URL with the name of a file.")
	}
	return client.Create(ctx, path), withoutStoreOptions(options), nil
}

func (a Access) create(path string) (Output, error) {
	name, err := a.resolve(path)
	if err != nil {
		return nil, err
	}
	if path == standardInput {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `the path "-" is standard input`).WithHint("Use COPY ... TO STDOUT.")
	}
	out := &diskOutput{tree: a.tree, path: path, name: a.behindLinks(name)}
	switch old, statErr := a.tree.Stat(name); {
	case errors.Is(statErr, fs.ErrNotExist):
		err = out.startTemporary(0o666)
	case statErr != nil:
		err = statErr
	case old.IsDir():
		return nil, isDirectory(path)
	case old.Mode().IsRegular() && !isDescriptor(out.name):
		err = out.startTemporary(old.Mode().Perm())
	default:
		out.file, err = a.tree.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0)
	}
	if err != nil {
		return nil, a.translate(err, "create file", path)
	}
	return out, nil
}

// behindLinks returns the name to replace, since a rename would replace a link itself.
func (a Access) behindLinks(name string) string {
	const mostLinks = 40 // Stat refuses a longer chain.
	for range mostLinks {
		target, err := a.tree.Readlink(name)
		if err != nil || isDescriptor(name) {
			break
		}
		if dir, _ := filepath.Split(name); !filepath.IsAbs(target) {
			target = dir + target
		}
		name = target
	}
	return name
}

// isDescriptor recognizes where /dev/stdout leads: a file that is open, and may hold what others have written.
func isDescriptor(name string) bool {
	return strings.HasPrefix(name, "/dev/fd/") || strings.HasPrefix(name, "/proc/")
}

func (o *diskOutput) startTemporary(mode fs.FileMode) (err error) {
	dir, _ := filepath.Split(o.name)
	o.temporary = dir + ".flowsql-" + rand.Text() // Hidden, so that no pattern matches it.
	o.file, err = o.tree.OpenFile(o.temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	return err
}

// Write adds bytes to the file, without buffering.
func (o *diskOutput) Write(p []byte) (int, error) {
	n, err := o.file.Write(p)
	if err != nil {
		return n, translate(err, "write to file", o.path)
	}
	return n, nil
}

// Commit puts the file in place. If it fails, what was at the path stays.
func (o *diskOutput) Commit() error {
	defer o.Abort()
	if err := o.publish(); err != nil {
		return translate(err, "write to file", o.path)
	}
	o.ended = true
	return nil
}

func (o *diskOutput) publish() error {
	if o.temporary == "" {
		return o.file.Close()
	}
	if err := o.file.Sync(); err != nil {
		return err
	}
	if err := o.file.Close(); err != nil {
		return err
	}
	return o.tree.Rename(o.temporary, o.name)
}

// Abort discards the file. After Commit it does nothing, so it may be deferred.
func (o *diskOutput) Abort() {
	if o.ended {
		return
	}
	o.ended = true
	// The caller is already reporting whatever made it give up.
	_ = o.file.Close()
	if o.temporary != "" {
		_ = o.tree.Remove(o.temporary)
	}
}
