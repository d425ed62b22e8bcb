package kafka_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/flowsql/flowsql/internal/kafkatest"
	"github.com/flowsql/flowsql/internal/testenv"
)

func TestRealBroker(t *testing.T) {
	if testing.Short() {
		t.Skip("a broker is slow to start")
	}
	broker := kafkatest.Start(t)
	for name, test := range map[string]func(*fixture){
		"following": testFollowing, "transactions": testTransactionsOfOthers, "upserts": testChangesAndUpserts, "recovery": testRecoveryOfASink,
		"metadata": testMetadataAndBadMessages, "time": testTheBrokersTimeAsEventTime, "backfill": testBackfill, "compression": testCompression,
		"security": func(f *fixture) { testSecurity(f, broker.Secure, broker.Dir, "refused the login") },
	} {
		t.Run(name, func(t *testing.T) { test(on(t, broker.Address)) })
	}
	t.Run("kills", func(t *testing.T) { testKills(on(t, broker.Address), broker) })
}

func TestSecurity(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, testenv.WriteCertificates(dir, "test"))
	pair, err := tls.LoadX509KeyPair(filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem"))
	must(t, err)
	roots := x509.NewCertPool()
	roots.AddCert(pair.Leaf)
	config := &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: roots, ClientCAs: roots, ClientAuth: tls.RequireAndVerifyClientCert}
	options := []kfake.Opt{kfake.NumBrokers(1), kfake.TLS(config), kfake.EnableSASL()}
	for _, mechanism := range mechanisms {
		options = append(options, kfake.Superuser(mechanism, kafkatest.User, kafkatest.Password))
	}
	fake, err := kfake.NewCluster(options...)
	must(t, err)
	t.Cleanup(fake.Close)
	login := kgo.SASL(plain.Auth{User: kafkatest.User, Pass: kafkatest.Password}.AsMechanism())
	testSecurity(on(t, fake.ListenAddrs()[0], kgo.DialTLSConfig(config), login), fake.ListenAddrs()[0], dir, "EOF") // The fake only hangs up.
}

var mechanisms = []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}

// testSecurity takes a listener that demands TLS and SASL, the directory of its certificates, and its answer to a wrong password.
func testSecurity(f *fixture, address, dir, refusal string) {
	f.kafka.Create(1, "private")
	f.address = address
	ca, client := fmt.Sprintf("tls_ca = '%s/cert.pem'", dir), fmt.Sprintf("tls_cert = '%[1]s/cert.pem', tls_key = '%[1]s/key.pem'", dir)
	with := func(mechanism, password string, tls ...string) string {
		return f.with("private", append(tls, fmt.Sprintf("format = 'text', sasl_mechanism = '%s', username = '%s', password = '%s'", mechanism, kafkatest.User, password))...)
	}
	f.Exec("CREATE STREAM s (v text); INSERT INTO s VALUES ('hello'); CREATE SINK k" + with("PLAIN", kafkatest.Password, ca, client) + "AS TABLE s")
	for _, mechanism := range mechanisms {
		f.Refuse("CREATE TABLE p"+with(mechanism, "wrong", ca, client), refusal)
		f.Exec("CREATE TABLE p" + with(mechanism, kafkatest.Password, ca, client))
		f.Await("TABLE p", "hello")
		if definitions := f.Exec("SHOW CREATE p; SHOW CREATE k"); strings.Contains(definitions, kafkatest.Password) {
			f.t.Errorf("the password shows in %s", definitions)
		}
		f.Exec("DROP TABLE p")
	}
	f.Refuse("CREATE TABLE p"+with("PLAIN", kafkatest.Password, client), "certificate")
	f.Refuse("CREATE TABLE p"+with("PLAIN", kafkatest.Password, ca), "could not reach")
}
