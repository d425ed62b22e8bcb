//go:build unix

package file

import "syscall"

// fileID tells a file from the others that exist now, whatever it is renamed to.
func fileID(e entry) uint64 {
	stat := e.info.Sys().(*syscall.Stat_t)
	return uint64(stat.Ino) ^ uint64(stat.Dev)<<44
}
