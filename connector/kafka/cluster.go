package kafka

import (
	"context"
	"crypto/tls"
	"crypto/x509"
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
	"github.com/flowsql/flowsql/connector/internal/certs"
)

// cluster is how to reach the brokers.
type cluster struct {
	brokers []string
	login   sasl.Mechanism // Or nil.
	usesTLS bool
	certs   certs.Set
}

func clusterFrom(d connector.Definition) *cluster {
	o, name := d.Options, "brokers"
	if o.Has("bootstrap_servers") {
		if name = "bootstrap_servers"; o.Has("brokers") {
			o.Fail(connector.Errorf(connector.BadOption, "brokers and bootstrap_servers are one option").WithHint("Give only one of them."))
		}
	}
	c := &cluster{brokers: requiredList(o, name, "localhost:9092"), login: loginFrom(o)}
	file := func(option string) certs.File { return certs.File{Option: option, Path: o.String(option, "")} }
	c.certs = certs.Set{Files: d.Files, CA: file("tls_ca"), Cert: file("tls_cert"), Key: file("tls_key")}
	if slices.ContainsFunc(c.brokers, func(b string) bool { return strings.ContainsAny(b, "/@") }) {
		o.Fail(connector.Errorf(connector.BadOption, "a broker is a host and a port, not a URL").WithHint("Give %s = 'one:9092,two:9092', say.", name))
	}
	hasCA, hasCert, hasKey := c.certs.CA.Path != "", c.certs.Cert.Path != "", c.certs.Key.Path != ""
	if c.usesTLS = o.Bool("tls", hasCA || hasCert); hasCert != hasKey {
		o.Fail(connector.Errorf(connector.BadOption, "tls_cert and tls_key need each other"))
	}
	return c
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

// tlsConfig adds tls_ca to the roots.
func (c *cluster) tlsConfig(roots *x509.CertPool) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	return config, c.certs.Apply(config, roots)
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
	return c.translate(err)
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
