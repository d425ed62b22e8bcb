package kafka_test

import (
	"encoding/binary"
	"encoding/json"
	"math/big"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hamba/avro/v2"
)

// registry is a schema registry in which every subject's latest schema is the last of all.
type registry struct {
	options string
	isDown  atomic.Bool
	mutex   sync.Mutex
	schemas []string
}

func newRegistry(t *testing.T) *registry {
	r, routes := &registry{}, http.NewServeMux()
	handle := func(pattern string, answer func(*http.Request) any) {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, request *http.Request) {
			body := answer(request)
			if r.isDown.Load() {
				w.WriteHeader(http.StatusServiceUnavailable)
			} else if body == nil {
				w.WriteHeader(http.StatusNotFound)
				body = map[string]any{"error_code": 40403}
			}
			_ = json.NewEncoder(w).Encode(body) // The client may have gone.
		})
	}
	find := func(id int) any {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		if id < 0 {
			id = len(r.schemas)
		}
		if id == 0 || id > len(r.schemas) {
			return nil
		}
		return map[string]any{"id": id, "schema": r.schemas[id-1]}
	}
	handle("GET /schemas/types", func(*http.Request) any { return []string{"AVRO"} })
	handle("GET /subjects/{subject}/versions/latest", func(*http.Request) any { return find(-1) })
	handle("GET /schemas/ids/{id}", func(request *http.Request) any {
		id, _ := strconv.Atoi(request.PathValue("id"))
		return find(id)
	})
	handle("POST /subjects/{subject}/versions", func(request *http.Request) any {
		var given struct{ Schema string }
		if json.NewDecoder(request.Body).Decode(&given) != nil {
			return nil
		}
		return find(r.add(given.Schema))
	})
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	r.options = "schema_registry = '" + server.URL + "'"
	return r
}

func (r *registry) add(schema string) (id int) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if !slices.Contains(r.schemas, schema) {
		r.schemas = append(r.schemas, schema)
	}
	return slices.Index(r.schemas, schema) + 1
}

type object = map[string]any

// encode writes a value with the Avro library, and not with the code under test.
func (r *registry) encode(t *testing.T, schema string, value object) string {
	parsed, err := avro.ParseWithCache(schema, "", &avro.SchemaCache{})
	must(t, err)
	data, err := avro.Marshal(parsed, value)
	must(t, err)
	return string(binary.BigEndian.AppendUint32([]byte{0}, uint32(r.add(schema)))) + string(data)
}

func TestAvroEvolves(t *testing.T) {
	f := onFake(t)
	r := newRegistry(t)
	f.kafka.Create(1, "a")
	const older = `{"type":"record","name":"r","fields":[{"name":"dropped","type":{"type":"map","values":"long"}},{"name":"n","type":"int"}]}`
	const newer = `{"type":"record","name":"r","fields":[{"name":"n","type":"long"},{"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}},
		{"name":"price","type":{"type":"bytes","logicalType":"decimal","precision":6,"scale":2}},{"name":"tags","type":{"type":"array","items":"string"}}]}`
	first := r.encode(t, older, object{"dropped": object{"k": int64(1)}, "n": 1})
	f.kafka.Send("a", 0, first, "junk", "\x00\x00\x00\x00\x63", first[:len(first)-1], first+"x",
		r.encode(t, newer, object{"n": int64(2), "at": time.UnixMilli(1500), "price": big.NewRat(-5, 4), "tags": []string{"x", `"`}}))
	f.Exec("CREATE STREAM s" + f.with("a", "format = 'avro'", r.options, "on_error = 'skip'"))
	f.expect("TABLE s", `1 NULL NULL NULL; 2 1970-01-01 00:00:01.5+00 -1.25 {x,"\""}`)

	r.isDown.Store(true)
	f.Exec("CREATE MATERIALIZED VIEW v AS SELECT sum(n) FROM s")
	f.Await("SELECT state FROM flowsql.queries WHERE name = 'v'", "retrying")
	r.isDown.Store(false)
	f.Await("SELECT sum, state, rejected_rows FROM v, flowsql.queries WHERE name = 'v'", "3 running 4")
}

func TestAvroKeepsEveryType(t *testing.T) {
	f := onFake(t)
	r := newRegistry(t)
	f.kafka.Create(1, "a")
	const columns = `(b bool, s smallint, l bigint, r real, d float8, n numeric(9,2), w numeric(30,5), u numeric, t text, y bytea,
		day date, tm time, ts timestamp, tz timestamptz, i interval, id uuid, a int[])`
	f.Exec("CREATE STREAM given " + columns + `; INSERT INTO given (b) VALUES (NULL); INSERT INTO given VALUES
		(true, -1, 9223372036854775807, 0.1, 'NaN', -1.28, -1234567890123456789012.5, 1.10, e'a"\n', '\x00ff', '0044-03-15 BC', '23:59:59.5',
		 'infinity', '2024-01-31 12:00:00.000001+02', '1 month 2 seconds', '00000000-0000-0000-0000-000000000001', '{1,NULL}')`)
	f.Exec("CREATE SINK k" + f.with("a", "format = 'avro'", r.options, "key = 's'") + "AS TABLE given")
	f.Exec("CREATE TABLE declared " + columns + f.with("a", "format = 'avro'", r.options) + "; CREATE TABLE inferred" + f.with("a", "format = 'avro'", r.options))
	f.Await("TABLE declared", f.Exec("TABLE given"))
	f.expect("TABLE inferred", f.Exec("TABLE given"))
}

func TestDebeziumInAvro(t *testing.T) {
	f := onFake(t)
	r := newRegistry(t)
	f.kafka.Create(1, "a")
	const schema = `{"type":"record","name":"e","fields":[{"name":"before","type":{"type":"record","name":"v","fields":[{"name":"id","type":"int"},
		{"name":"at","type":{"type":"long","connect.name":"io.debezium.time.MicroTimestamp"}}]}},{"name":"after","type":"v"},{"name":"op","type":"string"}]}`
	change := func(op string, id int) string {
		row := object{"id": id, "at": int64(id)}
		return r.encode(t, schema, object{"before": row, "after": row, "op": op})
	}
	f.kafka.Send("a", 0, change("r", 1), change("u", 2), change("d", 1))
	f.Exec("CREATE TABLE m (id int PRIMARY KEY, at timestamp)" + f.with("a", "format = 'debezium-avro'", r.options))
	f.expect("TABLE m", "2 1970-01-01 00:00:00.000002")
}
