package exec

import (
	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/vector"
	"github.com/flowsql/flowsql/vector/pgtext"
)

// sampleSize is how many of a batch's rejected rows are described, so that a flood of them stays cheap.
const sampleSize = 20

// rejectRows reports that some of a batch's rows are left out. They are shown with the columns that the query reads.
func (f *Flow) rejectRows(batch *vector.Batch, rows []uint32, reason Reason, cause func(row uint32) *sqlerr.Error) {
	if len(rows) == 0 {
		return
	}
	rejected := Rejected{Rows: len(rows), Reason: reason}
	fields := make([]vector.Field, len(batch.Columns))
	for i, column := range batch.Columns {
		fields[i].Type = column.Type()
	}
	format := pgtext.NewFormatter(vector.OfRecords(vector.RecordOf(fields), batch.Rows, batch.Columns, nil), f.Context.Zone)
	for _, row := range rows[max(len(rows)-sampleSize, 0):] {
		rejected.Sample = append(rejected.Sample, connector.Rejection{Cause: cause(row), Row: string(format(nil, int(row)))})
	}
	f.reject(rejected)
}

// timeText returns a time as a value of the column would be shown.
func (f *Flow) timeText(like *vector.Vector, t int64) []byte {
	return pgtext.NewFormatter(vector.Scalar(like.Type(), t), f.Context.Zone)(nil, 0)
}

// skippingErrors passes try the parts of a batch, with where each starts, less the rows on which it fails. It finds those by halving.
func (f *Flow) skippingErrors(in *vector.Batch, first int, try func(part *vector.Batch, first int) error) error {
	err := try(in, first)
	switch {
	case err == nil || !isRowError(err):
		return err
	case in.Rows == 1:
		if in.Weight(0) > 0 {
			f.rejectRows(in, []uint32{0}, BadRow, func(uint32) *sqlerr.Error { return sqlerr.From(err) })
		}
		return nil
	}
	half := in.Rows / 2
	if err := f.skippingErrors(in.Slice(0, half), first, try); err != nil {
		return err
	}
	return f.skippingErrors(in.Slice(half, in.Rows), first+half, try)
}

// tolerant returns a transform that sets aside the rows on which the given one fails, if the flow skips errors.
func (f *Flow) tolerant(apply transform) transform {
	if !f.SkipsErrors {
		return apply
	}
	return func(port int, in *vector.Batch, emit emitter) error {
		var results []*vector.Batch
		err := f.skippingErrors(in, 0, func(part *vector.Batch, _ int) error {
			before := len(results)
			err := apply(port, part, func(out *vector.Batch) error { results = append(results, out); return nil })
			if err != nil {
				results = results[:before]
			}
			return err
		})
		for i := 0; i < len(results) && err == nil; i++ {
			err = emit(results[i])
		}
		return err
	}
}

// isRowError reports whether an error is the fault of a row's values.
func isRowError(err error) bool {
	class := sqlerr.From(err).Code[:2]
	return class == sqlerr.DataException[:2] || class == sqlerr.CardinalityViolation[:2]
}
