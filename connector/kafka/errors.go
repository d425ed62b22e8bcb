package kafka

import (
	"errors"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/flowsql/flowsql/connector"
)

// translate gives any error of the client a SQLSTATE.
func (c *cluster) translate(err error) error {
	if _, isExplained := errors.AsType[*connector.Error](err); isExplained || err == nil {
		return err
	}
	if _, isAnswer := errors.AsType[*kerr.Error](err); isAnswer {
		return refusal(err)
	}
	return connector.Errorf(connector.Unreachable, "could not reach Kafka at %s: %v", strings.Join(c.brokers, ","), err).
		WithHint("Check that the brokers are up, and that the options for TLS, SASL and the password suit their listener.")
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

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}
