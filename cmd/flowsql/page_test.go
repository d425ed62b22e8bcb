//go:build unix

package main

import (
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
)

func TestServeHasThePage(t *testing.T) {
	server, _ := serve(t, dirWith(t, "a.csv", "a\n42\n"), "--http", "127.0.0.1:0", "--files", ".")
	server.stderr.await("the page is at ")
	response, err := http.Post(server.stderr.await("\n")+"api/sql", "text/plain", strings.NewReader("SELECT a FROM 'a.csv'"))
	must(t, err)
	answer, err := io.ReadAll(response.Body)
	must(t, err)
	if must(t, response.Body.Close()); !strings.Contains(string(answer), `["42"]`) {
		t.Errorf("got %s", answer)
	}
	must(t, server.Process.Signal(syscall.SIGTERM))
	if code := wait(server.Cmd); code != 0 {
		t.Errorf("got exit %d", code)
	}
}

func TestAPageThatCannotListen(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { must(t, taken.Close()) }()
	for address, cause := range map[string]string{taken.Addr().String(): "address already in use", "0.0.0.0:0": "has no password", "on": "missing port"} {
		run(t, t.TempDir(), "", "serve", "--listen", "127.0.0.1:0", "--http", address).expectRefusal(t, cause)
	}
	byDefault := pageFlag{address: taken.Addr().String()}
	if listener, news, err := byDefault.listen(taken.Addr().(*net.TCPAddr), false); listener != nil || err != nil || !strings.HasPrefix(news, "warning: ") {
		t.Errorf("got %v, %q, %v", listener, news, err)
	}
}
