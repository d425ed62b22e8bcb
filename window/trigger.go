package window

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// TriggerKind tells the forms of a Trigger apart.
type TriggerKind uint8

// The kinds. Those from Watermark to Count fire once and finish.
const (
	// AfterWatermark fires when the window completes. Before that it fires by Children[0],
	// and after it by Children[1], over and over. It never finishes.
	AfterWatermark TriggerKind = iota
	Changes                    // Fires for all that changed, at the end of each step.
	Never
	Watermark    // Once the window is complete.
	MostlyInTime // Once Percentile percent of the window's rows should be in.
	Period       // At the clock's next multiple of Amount after a row.
	Delay        // Amount after its first row.
	Count        // At its Amount-th row.
	Repeat       // Children[0] over and over, until Children[1] fires.
	Sequence     // Each child until it finishes.
	Any          // Once, when a child is ready.
	All          // Once, when every child is ready.
)

// Trigger says when a key and window fires. It is plain data.
type Trigger struct {
	Kind       TriggerKind
	Amount     int64 // Microseconds, or rows.
	Percentile float64
	Children   []Trigger
}

// OnTime returns the trigger that fires once, when the window completes.
func OnTime() Trigger { return Trigger{Children: []Trigger{{Kind: Never}, {Kind: Never}}} }

// Forever returns the trigger that repeats t.
func Forever(t Trigger) Trigger { return Trigger{Kind: Repeat, Children: []Trigger{t, {Kind: Never}}} }

// Has reports whether t or a trigger within it is of one of the kinds.
func (t Trigger) Has(kinds ...TriggerKind) bool {
	return slices.Contains(kinds, t.Kind) ||
		slices.ContainsFunc(t.Children, func(child Trigger) bool { return child.Has(kinds...) })
}

// IsOnTime reports whether t fires only when the window completes.
func (t Trigger) IsOnTime() bool {
	return t.Kind == AfterWatermark && t.Children[0].Kind == Never && t.Children[1].Kind == Never
}

// String returns the trigger much as it is written in SQL.
func (t Trigger) String() string {
	optional := func(word string, i int) string {
		if t.Children[i].Kind == Never {
			return ""
		}
		return fmt.Sprintf(" %s %s", word, t.Children[i])
	}
	switch t.Kind {
	case AfterWatermark:
		return "AFTER WATERMARK" + optional("EARLY", 0) + optional("LATE", 1)
	case Changes:
		return "CHANGES"
	case Never:
		return "NEVER"
	case Watermark:
		return "WATERMARK"
	case MostlyInTime:
		return fmt.Sprintf("WATERMARK PERCENTILE %g", t.Percentile)
	case Period:
		return fmt.Sprintf("PERIOD %s", time.Duration(t.Amount)*time.Microsecond)
	case Delay:
		return fmt.Sprintf("DELAY %s", time.Duration(t.Amount)*time.Microsecond)
	case Count:
		return fmt.Sprintf("COUNT %d", t.Amount)
	case Repeat:
		return fmt.Sprintf("REPEAT(%s)%s", t.Children[0], optional("UNTIL", 1))
	}
	children := make([]string, len(t.Children))
	for i, child := range t.Children {
		children[i] = child.String()
	}
	name := map[TriggerKind]string{Sequence: "SEQUENCE", Any: "ANY", All: "ALL"}[t.Kind]
	return name + "(" + strings.Join(children, ", ") + ")"
}

// Mode says how the panes of a window relate.
type Mode uint8

// The modes.
const (
	Accumulating Mode = iota // Each pane is the result so far.
	Discarding               // Each pane is the result over the rows since the last.
	Retracting               // Each pane withdraws the earlier ones, then gives the result so far.
)

func (m Mode) String() string { return [...]string{"ACCUMULATING", "DISCARDING", "RETRACTING"}[m] }

// Strategy is when an aggregation's results appear, and how they relate.
type Strategy struct {
	Trigger  Trigger
	Mode     Mode
	Lateness int64 // How long after a window completes it still takes rows.
	// AlwaysOnTime asks for a pane when a window completes, even one without new rows.
	AlwaysOnTime bool
}

// OrderMatters reports whether the panes can depend on the order of rows, among themselves
// or against the watermark. Otherwise a step's rows may be taken in any order, before its watermark.
func (s Strategy) OrderMatters() bool {
	return s.Trigger.Kind != Changes && (s.Lateness > 0 || s.Trigger.Has(Count, MostlyInTime, Sequence))
}
