//go:build !unix

package file

import "github.com/zeebo/xxh3"

// fileID has only the path to go by, so a renamed file is found by its content, as a copy is.
func fileID(e entry) uint64 { return xxh3.HashString(e.path) }
