package lower

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/sql"
	"github.com/flowsql/flowsql/vector/expr"
)

const neverEmits = "this query would never emit: "

// refuseNeverComplete refuses a query that waits for a watermark in vain, with the first cause that it can name.
func (l *lowering) refuseNeverComplete(top *plan.Node) {
	top.Walk(func(node *plan.Node) {
		switch op := node.Op.(type) {
		case *plan.WindowInto:
			l.refuseUnwatchedWindow(node.Input(), op.EventTime)
		case *plan.Sessionize:
			l.refuseUnwatchedWindow(node.Input(), op.EventTime)
		case *plan.GroupByKey:
			if op.Gap != 0 {
				l.refuseUnwatchedWindow(node.Input(), op.EventTime)
			}
		case *plan.Analytic:
			l.refuseLatenessInOrder(node, op.Keys)
		case *plan.TopN:
			l.refuseLatenessInOrder(node, op.Keys)
		}
	})
	l.refuse("Group by the window_start and window_end of a window over a column with a WATERMARK, or use EMIT CHANGES or EMIT EVERY.",
		neverEmits+"no watermark says when its results are complete")
}

func (l *lowering) refuseLatenessInOrder(node *plan.Node, keys []plan.SortKey) {
	if _, isInTimeOrder := l.timeOrder(node, keys); isInTimeOrder && l.Emit.Lateness > 0 {
		l.refuse("Leave ALLOWED LATENESS out and give the stream a longer watermark delay, or use EMIT CHANGES.",
			neverEmits+"a late row could change the window function of every row after it")
	}
}

// refuseUnwatchedWindow says why the event time of a window over input has no watermark, if it has none.
func (l *lowering) refuseUnwatchedWindow(input *plan.Node, eventTime *expr.Expr) {
	if l.timesOf(input).watches(eventTime) {
		return
	}
	var watched []string
	input.Walk(func(node *plan.Node) {
		read, isRead := node.Op.(*plan.Read)
		switch {
		case !isRead:
		case read.Relation.Kind == catalog.Stream && read.Relation.Watermark == nil:
			l.refuseStreamWithoutWatermark(read, eventTime)
		default:
			for _, c := range l.timesOf(node).columns {
				if name := sql.QuoteName(read.Relation.Name) + "." + sql.QuoteName(c.value.Name); c.isEventTime && !slices.Contains(watched, name) {
					watched = append(watched, name)
				}
			}
		}
	})
	if len(watched) == 0 {
		l.refuse("Keep the rows in a stream with a WATERMARK, or use EMIT CHANGES.", neverEmits+"its window is over tables or views that have no watermark")
		return
	}
	l.refuse(fmt.Sprintf("Take the window over %s as it stands, or over an earlier window's window_time, or use EMIT CHANGES.", strings.Join(watched, " or ")),
		neverEmits+"its window is over another column than the watermark's, an expression, or a time that may be revised")
}

func (l *lowering) refuseStreamWithoutWatermark(read *plan.Read, eventTime *expr.Expr) {
	column := "time_column"
	if i := slices.IndexFunc(read.Columns, func(c expr.Column) bool { return c.Ref().Equal(eventTime) }); i >= 0 {
		column = sql.QuoteName(read.Columns[i].Name)
	}
	remedy := "Give it one, as in ALTER STREAM " + sql.QuoteName(read.Relation.Name) + " ADD"
	if read.Relation.ExternalID != "" {
		remedy = "Drop it, and create it again with columns that end in a clause such as"
	}
	l.refuse(fmt.Sprintf("%s WATERMARK FOR %s AS %[2]s - INTERVAL '5 seconds', or use EMIT CHANGES.", remedy, column),
		neverEmits+"stream %q has no watermark to say when a window is complete", read.Relation.Name)
}
