package main

import (
	"fmt"
	"net"
)

const defaultPageAddress = "127.0.0.1:8433"

// pageFlag is --http.
type pageFlag struct {
	address string
	isGiven bool
}

// resolve returns nil for off.
func (p pageFlag) resolve(hasPassword bool) (*net.TCPAddr, error) {
	if p.address == "off" {
		return nil, nil
	}
	return listenAddress(p.address, hasPassword)
}

// listen returns the page's listener, or nil, and what to tell of it. A second server on one machine finds the default taken, and does without.
func (p pageFlag) listen(address *net.TCPAddr, hasTLS bool) (_ net.Listener, news string, _ error) {
	if address == nil {
		return nil, "", nil
	}
	listener, err := net.ListenTCP("tcp", address)
	switch {
	case err != nil && p.isGiven:
		return nil, "", cannotListen("--http", err)
	case err != nil:
		return nil, fmt.Sprintf("warning: no monitoring page: %v; give --http another address, or off\n", err), nil
	case hasTLS:
		return listener, fmt.Sprintf("the page is at https://%s/\n", listener.Addr()), nil
	}
	if news = fmt.Sprintf("the page is at http://%s/\n", listener.Addr()); !address.IP.IsLoopback() {
		news += "warning: without --tls-cert and --tls-key, the page's passwords and rows cross the network unencrypted\n"
	}
	return listener, news, nil
}
