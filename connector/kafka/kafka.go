// Package kafka is the connector for Apache Kafka. docs/kafka.md has its options and guarantees.
//
// A source fetches by partition and offset, with no consumer group: a query's checkpoints hold its offsets.
// A sink writes in transactions, each of which also stores how many rows the topic then has from it.
package kafka

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/flowsql/flowsql/connector"
)

// Connector reads and writes topics.
var Connector = connector.Connector{Source: newSource, Sink: newSink}

// patience is how long brokers or a registry may take over a small request.
const patience = 10 * time.Second

// cluster is how to reach the brokers.
type cluster struct {
	brokers       []string
	login         sasl.Mechanism // Or nil.
	usesTLS       bool
	ca, cert, key string // Paths.
	files         connector.Files
}

func clusterFrom(d connector.Definition) *cluster {
	o, name := d.Options, "brokers"
	if o.Has("bootstrap_servers") {
		if name = "bootstrap_servers"; o.Has("brokers") {
			o.Fail(connector.Errorf(connector.BadOption, "brokers and bootstrap_servers are one option").WithHint("Give only one of them."))
		}
	}
	c := &cluster{
		brokers: requiredList(o, name, "localhost:9092"), login: loginFrom(o), files: d.Files,
		ca: o.String("tls_ca", ""), cert: o.String("tls_cert", ""), key: o.String("tls_key", ""),
	}
	if slices.ContainsFunc(c.brokers, func(b string) bool { return strings.ContainsAny(b, "/@") }) {
		o.Fail(connector.Errorf(connector.BadOption, "a broker is a host and a port, not a URL").WithHint("Give %s = 'one:9092,two:9092', say.", name))
	}
	if c.usesTLS = o.Bool("tls", c.ca != "" || c.cert != ""); (c.cert == "") != (c.key == "") {
		o.Fail(connector.Errorf(connector.BadOption, "tls_cert and tls_key need each other"))
	}
	return c
}

// list returns the distinct items between the commas of an option.
func list(value string) (items []string) {
	for item := range strings.SplitSeq(value, ",") {
		if item = strings.TrimSpace(item); item != "" && !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items
}

func requiredList(o *connector.Options, name, example string) []string {
	items := list(o.Required(name, example))
	if len(items) == 0 && o.Has(name) {
		o.Fail(connector.Errorf(connector.BadOption, "the option %q is empty", name).WithHint("Give %s = '%s', say.", name, example))
	}
	return items
}

func loginFrom(o *connector.Options) sasl.Mechanism {
	mechanism := o.Choice("sasl_mechanism", "plain", "scram-sha-256", "scram-sha-512")
	if hasUser, hasPassword := o.Has("username"), o.Has("password"); mechanism == "" {
		if hasUser || hasPassword {
			o.Required("sasl_mechanism", "scram-sha-512")
		}
		return nil
	}
	user, password := o.Required("username", "flowsql"), o.Required("password", "...")
	switch mechanism {
	case "scram-sha-256":
		return scram.Auth{User: user, Pass: password}.AsSha256Mechanism()
	case "scram-sha-512":
		return scram.Auth{User: user, Pass: password}.AsSha512Mechanism()
	}
	return plain.Auth{User: user, Pass: password}.AsMechanism()
}

func (c *cluster) readFile(path string) ([]byte, error) {
	f, err := c.files.Open(path)
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(f)
	return content, errors.Join(err, f.Close())
}

// tlsConfig reads the files anew, so that a renewed certificate needs no new definition. It adds tls_ca to the roots.
func (c *cluster) tlsConfig(roots *x509.CertPool) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if c.ca != "" {
		pem, err := c.readFile(c.ca)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = roots; !roots.AppendCertsFromPEM(pem) {
			return nil, connector.Errorf(connector.BadOption, "tls_ca names a file without a certificate").WithHint("The file must be in PEM format.")
		}
	}
	if c.cert == "" {
		return config, nil
	}
	cert, certErr := c.readFile(c.cert)
	key, keyErr := c.readFile(c.key)
	if err := errors.Join(certErr, keyErr); err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, connector.Errorf(connector.BadOption, "tls_cert and tls_key are not a certificate and its key: %v", err).
			WithHint("Both must be in PEM format, and the key not encrypted.")
	}
	config.Certificates = []tls.Certificate{pair}
	return config, nil
}

// newClient does not connect yet. The client gives up on a request soon, so that its caller can report the trouble.
func (c *cluster) newClient(more ...kgo.Opt) (*kgo.Client, error) {
	options := []kgo.Opt{
		kgo.SeedBrokers(c.brokers...), kgo.ClientID("flowsql"), kgo.DisableClientMetrics(),
		kgo.DialTimeout(patience / 2), kgo.RetryTimeout(patience / 5), kgo.MetadataMinAge(100 * time.Millisecond),
	}
	if c.login != nil {
		options = append(options, kgo.SASL(c.login))
	}
	if c.usesTLS {
		config, err := c.tlsConfig(x509.NewCertPool())
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.DialTLSConfig(config))
	}
	client, err := kgo.NewClient(append(options, more...)...)
	if err != nil {
		return nil, connector.Errorf(connector.BadOption, "invalid options for Kafka: %v", err)
	}
	return client, nil
}

// check demands that the brokers answer, accept the credentials and have the topics.
func (c *cluster) check(ctx context.Context, topics []string, options ...kgo.Opt) error {
	client, err := c.newClient(options...)
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = describe(ctx, client, topics)
	return c.explain(err)
}

// describe returns the topics' partitions and their leaders.
func describe(ctx context.Context, client *kgo.Client, topics []string) ([]kmsg.MetadataResponseTopic, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request := kmsg.NewPtrMetadataRequest()
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	for _, name := range topics {
		i := slices.IndexFunc(response.Topics, func(t kmsg.MetadataResponseTopic) bool { return t.Topic != nil && *t.Topic == name })
		if i < 0 || response.Topics[i].ErrorCode == kerr.UnknownTopicOrPartition.Code {
			return nil, connector.Errorf(connector.NotFound, "Kafka has no topic %q", name).WithHint("FlowSQL does not create topics.")
		}
		if err := kerr.ErrorForCode(response.Topics[i].ErrorCode); err != nil {
			return nil, refusal(err).In("topic %s", name)
		}
	}
	return response.Topics, nil
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

// refusal describes an error that a broker sent.
func refusal(err error) *connector.Error {
	switch {
	case isAny(err, kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState):
		return connector.Errorf(connector.Denied, "Kafka refused the login: %v", err).WithHint("Check sasl_mechanism, username and password.")
	case isAny(err, kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.TransactionalIDAuthorizationFailed, kerr.ClusterAuthorizationFailed):
		return connector.Errorf(connector.Denied, "Kafka denied access: %v", err).
			WithHint("A source reads its topics. A sink reads and writes its topic, and uses a group and a transactional id that start with %q.", namePrefix)
	}
	return connector.Errorf(connector.NotReady, "Kafka answered %v", err)
}

// explain gives any error of the client a SQLSTATE.
func (c *cluster) explain(err error) error {
	if _, isExplained := errors.AsType[*connector.Error](err); isExplained || err == nil {
		return err
	}
	if _, isAnswer := errors.AsType[*kerr.Error](err); isAnswer {
		return refusal(err)
	}
	return connector.Errorf(connector.Unreachable, "could not reach Kafka at %s: %v", strings.Join(c.brokers, ","), err).
		WithHint("Check that the brokers are up, and that the options for TLS, SASL and the password suit their listener.")
}

// signal wakes whoever waits on a channel with room for one.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
