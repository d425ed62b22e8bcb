package web

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/flowsql/flowsql/internal/enginetest"
	"github.com/flowsql/flowsql/internal/testenv"
)

type browser struct {
	*testing.T
	ctx context.Context
}

func openInBrowser(s *site) *browser {
	program, err := exec.LookPath("chromium")
	testenv.Require(s, err, "run .ci/services/chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.WindowSize(1360, 900), chromedp.StartTimeout(time.Minute),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	for _, flag := range []string{"disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update", "disable-sync"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	s.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	s.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	s.Cleanup(cancel)
	b := &browser{s.T, ctx}
	b.do(chromedp.Navigate(s.url))
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	enginetest.Must(b, chromedp.Do(b.ctx, steps...))
}

func (b *browser) click(selector string) {
	b.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b *browser) run(text string) {
	b.Helper()
	b.do(chromedp.WaitVisible(chromedp.CSS("#sql")), chromedp.SetValue(chromedp.CSS("#sql"), text))
	b.click("#run")
}

// await waits until an expression has the wanted text.
func (b *browser) await(expression, want string) {
	b.Helper()
	testenv.Await(b, 20*time.Millisecond, 30*time.Second, func() error {
		got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
		if enginetest.Must(b, err); got != want {
			return fmt.Errorf("%s: got %q, want %q", expression, got, want)
		}
		return nil
	})
}

// awaitText waits for the texts of the elements that a selector finds, with commas between them.
func (b *browser) awaitText(selector, want string) {
	b.Helper()
	b.await(fmt.Sprintf("[...document.querySelectorAll(%q)].map(e => e.textContent)", selector), want)
}

func (b *browser) awaitCount(selector string, want int) {
	b.Helper()
	b.await(fmt.Sprintf("document.querySelectorAll(%q).length", selector), fmt.Sprint(want))
}

func TestAContinuousQueryInTheBrowser(t *testing.T) {
	s := start(t, "")
	s.db.Exec(scores)
	b := openInBrowser(s)
	insert := func(score int, at string) {
		s.db.Exec(fmt.Sprintf("INSERT INTO scores VALUES ('red', %d, '2024-05-01 %s')", score, at))
	}
	const readRows = `document.querySelector('.operator').title.match(/\d+ out/)`
	const panes = `[...document.querySelectorAll('#plot g.pane')].map(pane => pane.classList[1])`

	b.run(`SELECT window_end::time, sum(score), pane_timing() FROM TUMBLE(scores, ts, INTERVAL '1 minute') WHERE score > 0 GROUP BY window_end
		EMIT AFTER WATERMARK EARLY EVERY 2 ROWS ALLOWED LATENESS '1 minute'`)
	b.awaitText(".operator strong", "Read,ParDo,WindowInto,ParDo,GroupByKey,ParDo,Write")
	b.awaitCount(".stage", 2)
	b.awaitCount(".edges g", 6)
	b.click("#span [value=Infinity]") // However slow the machine, nothing scrolls out of the plot.
	b.awaitText("#why", "No window can be complete, since the watermark has not started. It is held back by scores, which has had no row.")

	insert(3, "12:00:20")
	insert(4, "12:00:30")
	b.awaitText("#table td", "12:01:00,7,early")
	b.await(readRows, "2 out")
	b.await(panes, "early")
	b.await(`document.getElementById('why').textContent.match(/gains \d+/)`, "gains 35")

	insert(1, "12:00:40")
	insert(2, "12:01:10")
	insert(3, "12:01:11")
	b.awaitText("#table td", "12:02:00,5,early,12:01:00,8,on_time")
	b.await(panes, "early,early,on_time")

	insert(6, "12:00:50")
	insert(7, "11:59:50")
	b.awaitText("#table td", "12:02:00,5,early,12:01:00,14,late")
	b.await(readRows, "7 out")
	b.await(panes, "early,early,on_time,late")
	b.await(`[...document.querySelectorAll('#plot .dots')].map(dots => dots.getAttribute('d').split('M').length - 1)`, "5,1,1")
	b.awaitText("#figures .alarming :is(dt, .value)", "Too late,1")

	b.click("#view [value=chart]")
	b.await(`document.querySelector('#chart path.line')?.getAttribute('d').split('L').length`, "2")
	b.click("#stop")
	b.awaitText("#query-state", "stopped")
	s.db.Await("SELECT count(*) FROM flowsql.queries", "0")

	b.run("SELECT 'é',\n  teem FROM scores")
	b.awaitText("#error :is(code, mark)", "42703,teem")
	b.await("document.getElementById('trouble').hidden", "true")
}

func TestMarkupStaysTextAfterALogin(t *testing.T) {
	const name = "<img src=x onerror=alert(1)>"
	s := start(t, "sesamé")
	s.db.Exec(fmt.Sprintf(`CREATE STREAM "%[1]s" ("%[1]s" text, n int); INSERT INTO "%[1]s" VALUES ('%[1]s', 1)`, name))
	s.db.Exec(fmt.Sprintf(`CREATE MATERIALIZED VIEW "<b>" AS TABLE "%s"`, name))
	b := openInBrowser(s)
	logIn := func(password string) {
		b.do(chromedp.WaitVisible(chromedp.CSS("#login")), chromedp.SendKeys(chromedp.CSS("[name=password]"), password+"\r"))
	}
	logIn("wrong")
	b.awaitText("#login-error", `password authentication failed for user "flowsql"`)
	logIn("sesamé")

	b.awaitText("#relations summary .name", "<b>,"+name)
	b.awaitText("#query-name, #queries .name", "<b>,<b>")
	b.await(fmt.Sprintf("document.querySelector('.operator')?.textContent.includes(%q)", name), "true")
	b.click("#relations details:last-child summary")
	b.click("#relations details:last-child button")
	b.awaitText("#table :is(th, td)", name+",n,"+name+",1")
	b.click("#view [value=chart]")
	b.awaitText("#chart .legend li", name)
	b.run("SELECT '" + name + "'::int")
	b.awaitText("#error strong", `invalid input syntax for type integer: "`+name+`"`)
	b.awaitCount("#app :is(img, b)", 0)
}
