package output

import (
	"os"

	"golang.org/x/sys/windows"
)

func enableEscapes(console *os.File) bool {
	var mode uint32
	handle := windows.Handle(console.Fd())
	return windows.GetConsoleMode(handle, &mode) == nil && windows.SetConsoleMode(handle, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}

// stopEcho has nothing to do, since a console echoes only while it is read.
func stopEcho(*os.File) (restore func()) { return func() {} }
