package web

import (
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// queryLabels have no SQL: a view goes by its name, and any query by its id.
var queryLabels = []string{"id", "schema", "view"}

type queryMetric struct {
	column      string
	kind        prometheus.ValueType
	description *prometheus.Desc
}

func describe(column string, kind prometheus.ValueType, name, help string) queryMetric {
	return queryMetric{column, kind, prometheus.NewDesc("flowsql_query_"+name, help, queryLabels, nil)}
}

var queryMetrics = []queryMetric{
	describe("rows_in", prometheus.CounterValue, "rows_in_total", "Rows read."),
	describe("rows_out", prometheus.CounterValue, "rows_out_total", "Rows emitted, with withdrawals."),
	describe("late_rows", prometheus.CounterValue, "late_rows_total", "Rows that came too late."),
	describe("rejected_rows", prometheus.CounterValue, "rejected_rows_total", "Rows that on_error or max_future set aside."),
	describe("state_bytes", prometheus.GaugeValue, "state_bytes", "Memory that the operators hold."),
	describe("lag", prometheus.GaugeValue, "watermark_lag_seconds", "The clock less the result's watermark."),
	describe("waiting_rows", prometheus.GaugeValue, "waiting_rows", "Rows that a sink has yet to commit."),
	describe("unread_rows", prometheus.GaugeValue, "unread_rows", "Rows that the client has yet to take."),
	describe("backlog_bytes", prometheus.GaugeValue, "backlog_bytes", "Commits that the query has yet to take."),
}

var (
	queryStates  = []string{"running", "retrying", "stuck", "failed", "ended"}
	queriesGauge = prometheus.NewDesc("flowsql_queries", "Continuous queries, materialized views and sinks, by state.", []string{"state"}, nil)
	upGauge      = prometheus.NewDesc("flowsql_query_up", "1 unless it has failed, is retrying or is stuck.", queryLabels, nil)
)

// queryCollector has the rows of flowsql.queries that one user may see.
type queryCollector []record

func (c queryCollector) Describe(to chan<- *prometheus.Desc) { prometheus.DescribeByCollect(c, to) }

func (c queryCollector) Collect(to chan<- prometheus.Metric) {
	counts := map[any]float64{}
	for _, query := range c {
		counts[query["state"]]++
		labels := []string{fmt.Sprint(query["id"]), "", ""}
		if schema, isView := query["schema"].(string); isView {
			labels[1], labels[2] = schema, query["name"].(string)
		}
		up := 0.0
		if query["error"] == nil {
			up = 1
		}
		to <- prometheus.MustNewConstMetric(upGauge, prometheus.GaugeValue, up, labels...)
		for _, metric := range queryMetrics {
			switch value := query[metric.column].(type) {
			case int64:
				to <- prometheus.MustNewConstMetric(metric.description, metric.kind, float64(value), labels...)
			case float64:
				to <- prometheus.MustNewConstMetric(metric.description, metric.kind, value, labels...)
			}
		}
	}
	for _, state := range queryStates {
		to <- prometheus.MustNewConstMetric(queriesGauge, prometheus.GaugeValue, counts[state], state)
	}
}

func serveMetrics(client *session) error {
	queries, err := client.records(queriesSQL)
	if err != nil {
		return err
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(queryCollector(queries), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(client.ResponseWriter, client.request)
	return nil
}
