package pubsub_test

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/flowsql/flowsql/internal/servertest"
)

var kills = flag.Int("kills", 4, "how often to kill the server")

// The server reads back what its own sink publishes, so a kill finds messages on their way in both directions.
func TestPublishingAndReadingAcrossKills(t *testing.T) {
	const perRound = 20 // The fake delivers only about 100 messages a second.
	f := start(t)
	server := servertest.StartProcess(t, "--checkpoint-interval", "20ms")
	server.Exec("CREATE STREAM s (n int); CREATE SINK out" + f.sink() + "AS TABLE s; CREATE STREAM back (n int)" + f.source("id_attribute = 'flowsql_id'"))
	for round := range *kills {
		server.Exec(fmt.Sprintf("INSERT INTO s SELECT generate_series(%d, %d)", round*perRound+1, (round+1)*perRound))
		server.RestartWithin(150 * time.Millisecond)
	}
	server.Exec("CHECKPOINT")
	published := len(f.Messages())
	f.awaitAcknowledged(published)
	expect(t, server.Exec("SELECT count(*), count(DISTINCT n) FROM back"), fmt.Sprint(*kills*perRound, *kills*perRound))
	t.Logf("%d kills, %d rows in %d messages", *kills, *kills*perRound, published)
}
