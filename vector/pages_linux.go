package vector

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// mapPages has the kernel map large memory that is about to be filled in one call, which costs less than a fault for each page.
func mapPages(memory []byte) {
	const worthACall = 512 << 10
	if len(memory) >= worthACall {
		toPage := -uintptr(unsafe.Pointer(&memory[0])) % uintptr(os.Getpagesize())
		_ = unix.Madvise(memory[toPage:], unix.MADV_POPULATE_WRITE) // If it fails, the pages come one by one.
	}
}
