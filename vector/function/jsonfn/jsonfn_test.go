package jsonfn

import (
	"testing"

	"github.com/flowsql/flowsql/vector/function/textfn/rowwise/calltest"
)

func TestCalls(t *testing.T) { calltest.Run(t, "testdata/calls.txt", Functions()) }

func TestPaths(t *testing.T) { calltest.Run(t, "testdata/paths.txt", Functions()) }
