//go:build linux || darwin || dragonfly || freebsd || netbsd || openbsd

package output

import (
	"os"

	"golang.org/x/sys/unix"
)

func enableEscapes(*os.File) bool { return true }

func stopEcho(terminal *os.File) (restore func()) {
	fd := int(terminal.Fd())
	usual, err := unix.IoctlGetTermios(fd, getTermios)
	// A job in the background would be stopped for changing the terminal.
	if group, groupErr := unix.IoctlGetInt(fd, unix.TIOCGPGRP); err != nil || groupErr != nil || group != unix.Getpgrp() {
		return func() {}
	}
	quiet := *usual
	quiet.Lflag &^= unix.ECHO
	_ = unix.IoctlSetTermios(fd, setTermios, &quiet) // An echo only blots the picture.
	return func() { _ = unix.IoctlSetTermios(fd, setTermios, usual) }
}
