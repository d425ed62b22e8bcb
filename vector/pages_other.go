//go:build !linux

package vector

func mapPages([]byte) {}
