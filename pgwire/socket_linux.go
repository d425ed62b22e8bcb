package pgwire

import (
	"io"
	"net"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

// pollTime is about what it costs a thread to fall asleep and be woken.
const pollTime = 50 * time.Microsecond

// lastHeard is the socket that last got bytes, on any server of the process.
var lastHeard atomic.Pointer[quickSocket]

// quickSocket is for short exchanges, in which waking threads costs more than the work does.
// It leaves every error, and the end of the input, for the ordinary socket to find.
type quickSocket struct {
	socket net.Conn
	raw    syscall.RawConn
	// polls is set while the client answers at once and no other is talking.
	// Polling for a slow client would be wasted, and for one of many would keep a core from the others.
	polls bool
}

func quicken(socket net.Conn) io.ReadWriter {
	if conn, ok := socket.(*net.TCPConn); ok {
		if raw, err := conn.SyscallConn(); err == nil {
			return &quickSocket{socket: socket, raw: raw}
		}
	}
	return socket
}

func (q *quickSocket) Read(into []byte) (n int, err error) {
	start := time.Now()
	_ = q.raw.Read(func(fd uintptr) bool {
		// After a pause Go's monitor, which preempts long work, may be asleep. An ordinary read wakes it.
		for time.Since(start) < time.Millisecond {
			var errno syscall.Errno
			if n, errno = transfer(syscall.SYS_READ, fd, into); errno != syscall.EAGAIN {
				return true
			}
			if !q.polls || time.Since(start) > pollTime {
				return false
			}
		}
		return true
	})
	if n == 0 {
		n, err = q.socket.Read(into)
	}
	q.polls = lastHeard.Swap(q) == q && time.Since(start) < 2*pollTime && hasCoreToSpare
	return n, err
}

var hasCoreToSpare = runtime.GOMAXPROCS(0) > 1

func (q *quickSocket) Write(data []byte) (n int, err error) {
	if len(data) < flushBytes {
		_ = q.raw.Write(func(fd uintptr) bool {
			n, _ = transfer(syscall.SYS_WRITE, fd, data)
			return true
		})
	}
	if n == len(data) {
		return n, nil
	}
	rest, err := q.socket.Write(data[n:])
	return n + rest, err
}

// transfer does not tell Go's scheduler of the call, which cannot block. That would wake its monitor, and may move the goroutine to another thread.
func transfer(call, fd uintptr, data []byte) (int, syscall.Errno) {
	n, _, errno := syscall.RawSyscall(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data)))
	if errno != 0 {
		return 0, errno
	}
	return int(n), 0
}
