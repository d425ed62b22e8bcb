package sqlerr

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestAdditionsLeaveASharedErrorAlone(t *testing.T) {
	shared := New(DivisionByZero, "division by %s", "zero")
	got := shared.WithHint("hint").WithDetail("detail").In("line %d", 3).At(7).At(1).About(Object{Table: "t"})
	if want := (Error{DivisionByZero, "division by zero", "detail", "hint", "line 3", 7, Object{Table: "t"}}); *got != want {
		t.Errorf("got %#v, want %#v", *got, want)
	}
	if want := "line 3: division by zero (SQLSTATE 22012)"; got.Error() != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if *shared != (Error{Code: DivisionByZero, Message: "division by zero"}) {
		t.Errorf("the original became %#v", *shared)
	}
}

func TestFromGivesEveryErrorACode(t *testing.T) {
	for cause, want := range map[error]Code{
		Unsupported("this"):      FeatureNotSupported,
		context.Canceled:         QueryCanceled,
		context.DeadlineExceeded: QueryCanceled,
		errors.New("other"):      InternalError,
	} {
		if got := From(fmt.Errorf("wrapped: %w", cause)); !Is(got, want) {
			t.Errorf("%v: got %v, want SQLSTATE %s", cause, got, want)
		}
	}
}

func TestRecoverReportsAPanicAsABug(t *testing.T) {
	err := func() (err error) {
		defer Recover(&err)
		panic("broken")
	}()
	if e := From(err); e.Code != InternalError || e.Message != "internal error: broken" || !strings.Contains(e.Detail, t.Name()) {
		t.Errorf("got %#v", e)
	}
}

func TestSuggestNamesOnlyWhatIsNear(t *testing.T) {
	candidates := []string{"Team", "score", "scare", "ts", "window_start"}
	for name, want := range map[string]string{
		"team": "Team", "socre": "score", "scure": "scare", "windowstrat": "window_start", "x": "", "price": "", "ts": "",
		"TS": "ts", "tz": "", "year": "", "stream": "", "store": "score", "scorers": "score",
	} {
		if want != "" {
			want = fmt.Sprintf("Perhaps you meant %q.", want)
		}
		if got := New(UndefinedColumn, "no such column").Suggest(name, candidates).Hint; got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
