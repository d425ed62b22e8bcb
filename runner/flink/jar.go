package flink

import (
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/flowsql/flowsql/internal/sqlerr"
)

//go:embed pom.xml src
var sources embed.FS

const jarName = "flowsql-flink.jar"

// findJar builds the sources that this binary carries, unless that has been done.
func (e *engine) findJar(ctx context.Context) error {
	if e.Jar != "" {
		_, err := os.Stat(e.Jar)
		return err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	digest := sha256.New()
	err = fs.WalkDir(sources, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var content []byte
			content, err = sources.ReadFile(path)
			digest.Write(content)
		}
		return err
	})
	if err != nil {
		return err
	}
	jar := filepath.Join(cache, "flowsql", "flink", fmt.Sprintf("%.8x-%s", digest.Sum(nil), jarName))
	if _, err := os.Stat(jar); err != nil {
		e.Status("building the Flink job with Maven, once")
		if err := build(ctx, jar); err != nil {
			return err
		}
	}
	e.Jar = jar
	return nil
}

func build(ctx context.Context, jar string) error {
	maven, err := exec.LookPath("mvn")
	if err != nil {
		return sqlerr.New(sqlerr.UndefinedFile, "Maven is not found, and builds the Flink job").
			WithHint("Install it, as Debian's maven, or run `mvn package` in runner/flink elsewhere and give --jar.")
	}
	if err := os.MkdirAll(filepath.Dir(jar), 0o755); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(filepath.Dir(jar), "build-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }() // It is in a cache.
	if err := os.CopyFS(dir, sources); err != nil {
		return err
	}
	if output, err := exec.CommandContext(ctx, maven, "--quiet", "--batch-mode", "--file", dir, "package").CombinedOutput(); err != nil {
		return sqlerr.New(sqlerr.IOError, "Maven could not build the Flink job: %v", err).WithDetail("%s", output)
	}
	return os.Rename(filepath.Join(dir, "target", jarName), jar)
}
