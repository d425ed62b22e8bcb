// Package runner prepares a planned query for a cluster, and talks to the program that runs it there.
// Packages flink and spark have those programs. docs/runners.md is the manual.
//
// A Submitter belongs to one goroutine. It owns its driver, a process that lasts until Close.
package runner

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/catalog"
	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/planner/distribute"
	"github.com/flowsql/flowsql/planner/plan"
	"github.com/flowsql/flowsql/runner/worker"
	"github.com/flowsql/flowsql/vector"
)

// Query is a query in stages, as a driver gets it.
type Query struct {
	Name   string  `json:"name"`
	Stages []Stage `json:"stages"`
	// IsContinuous says that its workers keep state by key group, and go by the clock.
	IsContinuous bool `json:"continuous"`
	// WhyWhole, unless it is empty, says why it runs in one worker.
	WhyWhole string `json:"-"`
}

// Stage is what a driver needs to know of a distribute.Stage.
type Stage struct {
	IsSingle bool   `json:"single"`
	Inputs   []int  `json:"inputs"`
	Outputs  []int  `json:"outputs"`
	Fragment []byte `json:"fragment"`
}

func connectorOf(r *catalog.Relation) string {
	if name, isGiven := r.Options["connector"]; isGiven {
		return strings.ToLower(name)
	}
	return "file"
}

// Prepare cuts a job into stages. Their fragments start as copies of like.
func Prepare(job flowsql.Job, like worker.Fragment) (_ *Query, err error) {
	defer sqlerr.Recover(&err)
	like.Version, like.Zone, like.Now = worker.Version, job.Context.Zone.String(), job.Context.Now
	like.SkipsHistory = job.SkipsHistory
	query := &Query{Name: "query", IsContinuous: job.Plan.Op.(*plan.Write).Continuous}
	options := distribute.Options{IsOrdered: job.Sink == nil && !like.Discards, FewRows: 3 * cmp.Or(like.BatchSize, vector.DefaultBatchSize)}
	options.Divide = func(read *plan.Read) plan.Division {
		division, problem := divide(read, job)
		err = errors.Join(err, problem)
		return division
	}
	var sink *worker.Sink
	if r := job.Sink; r != nil {
		_, hasKey := r.Options["key"]
		sink = &worker.Sink{KeepsPrepared: connectorOf(r) == "file", Upserts: hasKey && r.Output.Retracts}
		if sink.Relation, err = new(catalog.Codec).Encode(r); err != nil {
			return nil, err
		}
		query.Name, options.HasOneWriter = r.Name, r.Output.Retracts // Only through one writer does a withdrawal follow its row.
		like.Checkpoints, like.SkipsErrors, like.StateTTL = true, r.Policy.SkipErrors, r.Policy.StateTTL
	}
	var stages []distribute.Stage
	if stages, query.WhyWhole = distribute.Cut(job.Plan, options); err != nil {
		return nil, err
	}
	for _, stage := range stages {
		fragment := like
		if fragment.IsSingle = stage.IsSingle; slices.Contains(stage.Outputs, plan.ResultExchange) {
			fragment.Sink = sink
		}
		if fragment.Plan, err = plan.Encode(stage.Root); err != nil {
			return nil, err
		}
		encoded, err := json.Marshal(fragment)
		if err != nil {
			return nil, err
		}
		query.Stages = append(query.Stages, Stage{stage.IsSingle, append([]int{}, stage.Inputs...), stage.Outputs, encoded})
	}
	return query, nil
}

// needsOneReader reports whether a worker could be left with only partitions that have ended or are idle. It would
// hold the watermark back, or else run ahead of the others. Of streams that go on, only Kafka's partitions stay open.
func needsOneReader(stream *catalog.Relation) bool {
	_, hasHistory := stream.Options["backfill.until"]
	return stream.Policy.IdleTimeout > 0 || stream.Follows && (hasHistory || connectorOf(stream) != "kafka")
}

// divide lists a relation's splits, for the workers to share.
func divide(read *plan.Read, job flowsql.Job) (plan.Division, error) {
	division, source := plan.Division{BySplit: true}, read.Relation.Source
	if source == nil || read.Follow && needsOneReader(read.Relation) {
		return division, nil
	}
	splits, err := source.Open(connector.Scan{Context: job.Context, Columns: read.Indexes, Bounds: read.Bounds})
	for _, split := range splits {
		division.Splits = append(division.Splits, split.Name())
		err = errors.Join(err, split.Close())
	}
	if fixed, ok := source.(connector.Divisible); ok && fixed.HasFixedMorsels() && !job.Plan.Op.(*plan.Write).Continuous {
		division.BySplit, division.ByMorsel = false, true
	}
	slices.Sort(division.Splits)
	return division, err
}
