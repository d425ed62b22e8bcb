package file

import "github.com/flowsql/flowsql/connector/format"

// HasFixedMorsels holds of files whose row groups or record batches are the morsels. It must come after Open.
func (s *source) HasFixedMorsels() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.decoder != nil && format.IsColumnar(s.decoder.format)
}
