//go:build !linux

package pgwire

import (
	"io"
	"net"
)

func quicken(socket net.Conn) io.ReadWriter { return socket }
