package kafka

import (
	"context"
	"crypto/x509"
	"encoding/binary"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/flowsql/flowsql/connector"
	"github.com/flowsql/flowsql/connector/internal/format/avro"
	"github.com/flowsql/flowsql/vector"
)

// registry is how to reach a schema registry.
type registry struct {
	cluster        *cluster // For its certificates.
	urls           []string
	user, password string
}

func registryFrom(o *connector.Options, c *cluster) *registry {
	const example = "http://localhost:8081"
	r := &registry{c, requiredList(o, "schema_registry", example), o.String("schema_registry_username", ""), o.String("schema_registry_password", "")}
	for _, address := range r.urls {
		if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			o.Fail(connector.Errorf(connector.BadOption, "schema_registry is not a URL").WithHint("Give one such as '%s'.", example))
		}
	}
	return r
}

// ask makes some requests. They are so rare that no connection is kept.
func (r *registry) ask(ctx context.Context, requests func(context.Context, *sr.Client) error) error {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	config, err := r.cluster.tlsConfig(roots)
	if err != nil {
		return err
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableKeepAlives: true}
	options := []sr.ClientOpt{sr.URLs(r.urls...), sr.UserAgent("flowsql"), sr.HTTPClient(&http.Client{Transport: transport, Timeout: patience})}
	if r.user != "" {
		options = append(options, sr.BasicAuth(r.user, r.password))
	}
	client, err := sr.NewClient(options...)
	if err == nil {
		err = requests(ctx, client)
	}
	if _, isExplained := errors.AsType[*connector.Error](err); isExplained || err == nil {
		return err
	}
	answer, isAnswer := errors.AsType[*sr.ResponseError](err)
	switch {
	case !isAnswer:
		if inner, isURL := errors.AsType[*url.Error](err); isURL {
			err = inner.Err // The rest would quote the URL, which may have a password.
		}
		return connector.Errorf(connector.Unreachable, "could not reach the schema registry: %v", err)
	case answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden:
		return connector.Errorf(connector.Denied, "the schema registry denied access").WithHint("Check schema_registry_username and schema_registry_password.")
	case answer.StatusCode == http.StatusConflict || answer.StatusCode == http.StatusUnprocessableEntity:
		return connector.Permanent{Cause: connector.Errorf(connector.BadData, "the schema registry refused the schema: %s", answer.Message)}
	}
	return connector.Errorf(connector.Unreachable, "the schema registry answered %d %s", answer.StatusCode, http.StatusText(answer.StatusCode))
}

// isMissing tells the registry's word that it lacks a subject, a version or a schema from any other 404.
func isMissing(err error) bool {
	answer, isAnswer := errors.AsType[*sr.ResponseError](err)
	return isAnswer && answer.ErrorCode >= 40401 && answer.ErrorCode <= 40403
}

func (r *registry) check(ctx context.Context) error {
	return r.ask(ctx, func(ctx context.Context, client *sr.Client) error {
		_, err := client.SupportedTypes(ctx)
		return err
	})
}

func (r *registry) latestColumns(ctx context.Context, subject string) (columns []vector.Field, err error) {
	err = r.ask(ctx, func(ctx context.Context, client *sr.Client) error {
		found, err := client.SchemaByVersion(ctx, subject, -1)
		if isMissing(err) {
			return connector.Errorf(connector.NotFound, "the schema registry has no subject %q", subject).WithHint("Declare the columns.")
		} else if err != nil {
			return err
		}
		writer, err := resolve(ctx, client, found.Schema)
		if err != nil || writer.fault != nil {
			return errors.Join(err, writer.fault)
		}
		columns = writer.schema.Columns()
		return checkMetadata(columns)
	})
	return columns, err
}

// register returns the bytes that precede each record of a schema.
func (r *registry) register(ctx context.Context, subject, schema string) (prefix []byte, err error) {
	err = r.ask(ctx, func(ctx context.Context, client *sr.Client) error {
		id, err := client.RegisterSchema(ctx, subject, sr.Schema{Schema: schema}, -1, -1)
		prefix = binary.BigEndian.AppendUint32([]byte{0}, uint32(id))
		return err
	})
	return prefix, err
}

// writerSchema is a schema, or why the records that name it are bad.
type writerSchema struct {
	schema *avro.Schema
	fault  error
}

// resolve parses a schema, for which it fetches those that it refers to.
func resolve(ctx context.Context, client *sr.Client, schema sr.Schema) (writer writerSchema, err error) {
	if schema.Type != sr.TypeAvro {
		return writerSchema{fault: connector.Errorf(connector.NotSupported, "a schema of type %s is not supported", schema.Type)}, nil
	}
	var (
		seen  []sr.SchemaReference
		texts []string
		visit func(sr.Schema) error
	)
	visit = func(schema sr.Schema) error {
		for _, reference := range schema.References {
			if slices.Contains(seen, reference) {
				continue
			}
			seen = append(seen, reference)
			found, err := client.SchemaByVersion(sr.WithParams(ctx, sr.ShowDeleted), reference.Subject, reference.Version)
			if err == nil {
				err = visit(found.Schema)
			}
			if err != nil {
				return err
			}
			texts = append(texts, found.Schema.Schema)
		}
		return nil
	}
	if err = visit(schema); err == nil {
		writer.schema, writer.fault = avro.Parse(schema.Schema, texts...)
	}
	return writer, err
}

// schemas is those that one read has met, by id. They are loaded as records are fetched, so decoding never waits.
type schemas struct {
	registry  *registry
	loadsKeys bool // Those of tombstones.
	mutex     sync.RWMutex
	byID      map[uint32]writerSchema
}

// schemaID splits a value in the registry's wire format: a zero, the id, and the record.
func schemaID(value []byte) (id uint32, record []byte, ok bool) {
	if len(value) < 5 || value[0] != 0 {
		return 0, nil, false
	}
	return binary.BigEndian.Uint32(value[1:]), value[5:], true
}

func (s *schemas) find(id uint32) (writerSchema, bool) {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	writer, found := s.byID[id]
	return writer, found
}

// load fetches the schemas that records name. It does nothing if s is nil.
func (s *schemas) load(ctx context.Context, records []*kgo.Record) error {
	for i, last := 0, int64(-1); s != nil && i < len(records); i++ {
		value := records[i].Value
		if len(value) == 0 && s.loadsKeys {
			value = records[i].Key
		}
		id, _, ok := schemaID(value)
		if !ok || int64(id) == last {
			continue
		}
		if _, found := s.find(id); !found {
			if err := s.fetch(ctx, id); err != nil {
				return err
			}
		}
		last = int64(id)
	}
	return nil
}

func (s *schemas) fetch(ctx context.Context, id uint32) error {
	return s.registry.ask(ctx, func(ctx context.Context, client *sr.Client) error {
		writer := writerSchema{fault: connector.Errorf(connector.BadData, "the schema registry has no schema %d", id)}
		if int32(id) >= 0 {
			schema, err := client.SchemaByID(ctx, int(id))
			if err == nil {
				writer, err = resolve(ctx, client, schema)
			} else if isMissing(err) {
				err = nil
			}
			if err != nil {
				return err
			}
		}
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.byID[id] = writer
		return nil
	})
}

func (s *schemas) appendJSON(dst, value []byte) ([]byte, error) {
	id, record, ok := schemaID(value)
	if !ok {
		return dst, connector.Errorf(connector.BadData, "the message does not start with the id of a schema").
			WithHint("The format avro is that of producers which use a schema registry.")
	}
	writer, _ := s.find(id)
	if writer.fault != nil {
		return dst, writer.fault
	}
	return writer.schema.AppendJSON(dst, record)
}
