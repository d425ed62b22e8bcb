package worker

import (
	"sync"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/exec"
)

// Trouble is the A of a Notice that a source's system is being tried again. Any other is an exec.Reason.
const Trouble = -1

// notices is what the next answer must tell.
type notices struct {
	mutex   sync.Mutex
	rows    [exec.LateRevision + 1]int
	causes  [exec.LateRevision + 1]connector.Rejection
	trouble string // As last told.
}

func (n *notices) reject(rejected exec.Rejected) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.rows[rejected.Reason] += rejected.Rows
	n.causes[rejected.Reason] = rejected.Sample[len(rejected.Sample)-1]
}

func (n *notices) send(flow *exec.Flow, reply func(Frame) error) error {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	for reason, rows := range n.rows {
		if n.rows[reason] = 0; rows == 0 {
			continue
		}
		if err := reply(problemFrame(Header{Kind: Notice, A: int32(reason), Value: int64(rows)}, n.causes[reason])); err != nil {
			return err
		}
	}
	if flow == nil {
		return nil
	}
	trouble := flow.Trouble()
	if trouble == nil {
		n.trouble = ""
	} else if trouble.Message != n.trouble {
		n.trouble = trouble.Message
		return reply(problemFrame(Header{Kind: Notice, A: Trouble}, connector.Rejection{Cause: trouble}))
	}
	return nil
}
