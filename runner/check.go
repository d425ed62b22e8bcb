package runner

import (
	"bytes"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/runner/worker"
	"github.com/flowsql/flowsql/vector/function/library"
)

// check refuses a job that no runner can run.
func check(job flowsql.Job) (err error) {
	job.Plan.Walk(func(node *plan.Node) {
		if read, ok := node.Op.(*plan.Read); ok && err == nil {
			err = checkSource(read.Relation)
		}
	})
	for _, name := range worker.Functions(job.Plan) {
		if category := library.Registry().Lookup(name).Category; err == nil && slices.Contains([]string{"Catalog", "Sequences", "System"}, category) {
			err = sqlerr.Unsupported("the function %s on a runner", name).WithHint("Workers have no connection and no catalog. Write its value in its place.")
		}
	}
	if job.Sink == nil || err != nil {
		return err
	}
	if system := connectorOf(job.Sink); system != "file" && system != "kafka" {
		return sqlerr.Unsupported("a sink with connector = '%s' on a runner", system).WithHint("A runner writes to files and to Kafka.")
	}
	return nil
}

func checkSource(r *catalog.Relation) error {
	if r.Source == nil || catalog.IsSystemSchema(r.Schema) {
		return sqlerr.Unsupported("reading %q on a runner", r.Name).WithHint("Its rows are in this process. A runner reads files and Kafka.")
	}
	if connectorOf(r) == "postgres" { // Each worker would read its own snapshot.
		return sqlerr.Unsupported("reading a PostgreSQL table on a runner").WithHint("COPY it to a file that every worker can read.")
	}
	if path := r.Options["path"]; path == "-" || strings.HasPrefix(path, "/dev/") {
		return sqlerr.Unsupported("reading a pipe on a runner").WithHint("Save its rows in a file that every worker can read.")
	}
	return nil
}

// verify has the workers' binary read the fragments, unless it is for another kind of machine.
func verify(binary string, query *Query) error {
	var requests, answers bytes.Buffer
	for _, stage := range query.Stages {
		if err := (worker.Frame{Header: worker.Header{Kind: worker.Verify}, Payload: stage.Fragment}).Write(&requests); err != nil {
			return err
		}
	}
	command := exec.Command(binary, "worker")
	command.Stdin, command.Stdout = &requests, &answers
	cause := command.Run()
	if errors.Is(cause, syscall.ENOEXEC) {
		return nil
	}
	for range query.Stages {
		answer, err := worker.ReadFrame(&answers)
		if err == nil && answer.Kind == worker.Failure {
			return answer.Problem().Cause
		}
		if err != nil || answer.Kind != worker.OK {
			return sqlerr.New(sqlerr.InvalidParameterValue, "%q does not run as a FlowSQL worker: %v", binary, errors.Join(cause, err))
		}
	}
	return nil
}
