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
func (f *Flow) rejectRows(batch *vector.Batch, rows []uint32, isLate bool, cause func(row uint32) *sqlerr.Error) {
	if len(rows) == 0 {
		return
	}
	rejected := Rejected{Rows: len(rows), IsLate: isLate}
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

// skippingErrors returns what compute makes of a batch's rows, less those on which it fails, which are found by halving.
func (f *Flow) skippingErrors(in *vector.Batch, compute func(*vector.Batch) (*vector.Batch, error), emit emitter) error {
	out, err := compute(in)
	switch {
	case err == nil:
		return emit(out)
	case !f.SkipsErrors || !isRowError(err):
		return err
	case in.Rows == 1:
		if in.Weight(0) > 0 {
			f.rejectRows(in, []uint32{0}, false, func(uint32) *sqlerr.Error { return sqlerr.From(err) })
		}
		return nil
	}
	if err := f.skippingErrors(in.Slice(0, in.Rows/2), compute, emit); err != nil {
		return err
	}
	return f.skippingErrors(in.Slice(in.Rows/2, in.Rows), compute, emit)
}

// isRowError reports whether an error is the fault of a row's values.
func isRowError(err error) bool {
	class := sqlerr.From(err).Code[:2]
	return class == sqlerr.DataException[:2] || class == sqlerr.CardinalityViolation[:2]
}
