package storage

import (
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
)

// Copy fills a table that the transaction has created with what convert makes of another's rows, a batch at a time.
// A stream's copy keeps its watermarks and its times of arrival. Copy fails as Insert does, or as convert does.
func (t *Txn) Copy(from, to TableID, convert func(*vector.Batch) (*vector.Batch, error)) error {
	base, w := t.mustFind(from)
	if w != nil && w.isStamped() {
		return sqlerr.New(sqlerr.ObjectInUse, "the stream has rows that only this transaction's commit will give their time").
			WithHint("Commit them first.")
	}
	scan := t.scan(from, true)
	for piece := range scan.Len() {
		batch, err := convert(scan.Read(piece, allColumns(base.types)))
		if err != nil {
			return err
		}
		arrival := scan.Arrival(piece)
		if piece == 0 && base.timeline.hasFloor {
			arrival = longAgo
		}
		if err := t.write(to, func(w *writes) error {
			if w.isCopy = scan.isStream; batch != nil && batch.Rows > 0 {
				if err := w.insert(to, batch, event{arrival: arrival}); err != nil {
					return err
				}
			}
			if watermark, found := scan.Watermark(piece); found {
				w.advance(watermark, arrival)
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

// longAgo is the arrival of a watermark that has outlived its retention. Zero would stand for the commit's own time.
const longAgo = 1
