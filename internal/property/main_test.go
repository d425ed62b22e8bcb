package property

import (
	"flag"
	"hash/crc32"
	"log"
	"os"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

var long = flag.Bool("long", false, "draw many cases, from a fresh seed")

const quickChecks, longChecks = 25, 2000

func TestMain(m *testing.M) {
	flag.Parse()
	// The seed and the script reproduce a failure, so rapid need not leave a file.
	defaults := map[string]string{"rapid.nofailfile": "true", "rapid.checks": strconv.Itoa(quickChecks), "rapid.seed": "1"}
	if *long {
		defaults["rapid.checks"], defaults["rapid.seed"] = strconv.Itoa(longChecks), "0"
	}
	flag.Visit(func(given *flag.Flag) { delete(defaults, given.Name) })
	for name, value := range defaults {
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
	os.Exit(m.Run())
}

// checkUnlessRefused checks a property that returns the engine's refusal if it could not try a case.
// Refusals are allowed, but not so many that the property goes untested.
func checkUnlessRefused(t *testing.T, property func(*rapid.T) (refusal error)) {
	t.Helper()
	const onePer = 5
	var cases, refused int
	var last error
	rapid.Check(t, func(t *rapid.T) {
		cases++
		// Subtests share the seed, so each starts at its own place among the random bits.
		for range crc32.ChecksumIEEE([]byte(t.Name())) % 50 {
			rapid.Bool().Draw(t, "skipped")
		}
		if refusal := property(t); refusal != nil {
			refused, last = refused+1, refusal
		}
	})
	if refused > 1+cases/onePer {
		t.Errorf("%d of %d cases were refused, the last with: %v", refused, cases, last)
	} else if refused > 0 {
		t.Logf("%d of %d cases were refused, the last with: %v", refused, cases, last)
	}
}
