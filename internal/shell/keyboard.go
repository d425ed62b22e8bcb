package shell

import (
	"bytes"
	"io"
	"sync/atomic"

	"github.com/chzyer/readline"
)

// keyboard changes the keys that readline would misread.
type keyboard struct {
	from        io.Reader
	lineIsEmpty *atomic.Bool
	recent      []byte
	isPasting   bool
	unread      bytes.Buffer
}

func (k *keyboard) Read(p []byte) (int, error) {
	for k.unread.Len() == 0 {
		n, err := k.from.Read(p)
		if n == 0 {
			return 0, err
		}
		// Readline takes these two for the end of the input.
		if string(p[:n]) != deleteKey || !k.lineIsEmpty.Load() {
			k.translate(bytes.ReplaceAll(p[:n], []byte{0}, nil))
		}
	}
	return k.unread.Read(p)
}

func (k *keyboard) translate(keys []byte) {
	for _, key := range keys {
		k.recent = append(k.recent[max(len(k.recent)-len(pasteStart)+1, 0):], key)
		k.isPasting = string(k.recent) == pasteStart || k.isPasting && string(k.recent) != pasteEnd && key != readline.CharInterrupt
		if key == '\t' && k.isPasting {
			k.unread.WriteRune(pastedTab)
		} else {
			k.unread.WriteByte(key)
		}
	}
}
