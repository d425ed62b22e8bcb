// Package kafkatest runs a throwaway Apache Kafka broker, from the jars that .ci/services/kafka installs.
// A Broker belongs to one goroutine.
package kafkatest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/flowsql/flowsql/internal/testenv"
)

// The login of a broker's secure listener, for the mechanism PLAIN.
const User, Password = "alice", "wonderland"

// Broker is one node that is also its own controller.
type Broker struct {
	Address string // Takes anyone, in plain text.
	// Secure demands TLS with a client certificate, and SASL. Dir has the files of testenv.WriteCertificates.
	Secure string
	Dir    string

	process *exec.Cmd
	ended   chan struct{}
}

const configuration = `process.roles=broker,controller
node.id=1
controller.quorum.voters=1@{control}
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://{open},SASL_SSL://{secure},CONTROLLER://{control}
advertised.listeners=PLAINTEXT://{open},SASL_SSL://{secure}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
log.dirs=data
auto.create.topics.enable=false
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
log.cleaner.dedupe.buffer.size=4000000
broker.session.timeout.ms=3000
broker.heartbeat.interval.ms=500
ssl.keystore.type=PEM
ssl.keystore.location=both.pem
ssl.truststore.type=PEM
ssl.truststore.location=cert.pem
listener.name.sasl_ssl.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_` + User + `="` + Password + `";
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
`

// Start returns a broker that runs until the test ends. Without one it does as testenv.Require does.
func Start(t testing.TB) *Broker {
	t.Helper()
	testenv.Require(t, checkInstalled(), "run .ci/services/kafka")
	b, err := Launch(t.TempDir())
	must(t, err)
	t.Cleanup(b.Kill)
	return b
}

func libs() string { return filepath.Join(testenv.ServiceDir("kafka"), "libs") }

func checkInstalled() error {
	_, noJars := os.Stat(libs())
	_, noJava := exec.LookPath("java")
	return cmp.Or(noJars, noJava)
}

// Launch returns a broker that keeps its files in an empty directory, and runs until it is killed.
func Launch(dir string) (*Broker, error) {
	if err := checkInstalled(); err != nil {
		return nil, fmt.Errorf("run .ci/services/kafka to install a broker: %w", err)
	}
	ports, err := testenv.FreePorts(3)
	if err != nil {
		return nil, err
	}
	b := &Broker{Address: testenv.Loopback(ports[0]), Secure: testenv.Loopback(ports[1]), Dir: dir}
	settings := strings.NewReplacer("{open}", b.Address, "{secure}", b.Secure, "{control}", testenv.Loopback(ports[2])).Replace(configuration)
	if err := errors.Join(os.WriteFile(filepath.Join(dir, "server.properties"), []byte(settings), 0o600), testenv.WriteCertificates(dir, "test")); err != nil {
		return nil, err
	}
	scram := fmt.Sprintf("=[name=%s,password=%s]", User, Password)
	format := b.java("kafka.tools.StorageTool", "format", "--config", "server.properties", "--cluster-id", "Zmxvd3NxbC10ZXN0LTAwMQ",
		"--add-scram", "SCRAM-SHA-256"+scram, "--add-scram", "SCRAM-SHA-512"+scram)
	if out, err := format.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("formatting the broker's storage: %w\n%s", err, out)
	}
	return b, b.Restart()
}

func (b *Broker) java(args ...string) *exec.Cmd {
	cmd := exec.Command("java", append([]string{
		"-Xmx400m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", filepath.Join(libs(), "*"),
	}, args...)...)
	cmd.Dir = b.Dir
	return cmd
}

// Kill ends the broker as a crash would.
func (b *Broker) Kill() {
	if b.process != nil {
		_ = b.process.Process.Kill() // It may have ended by itself.
		<-b.ended
		b.process = nil
	}
}

// Restart starts a broker that is not running, with the data that it had, and waits until it answers.
func (b *Broker) Restart() error {
	var log strings.Builder
	process, ended := b.java("kafka.Kafka", "server.properties"), make(chan struct{})
	process.Stdout, process.Stderr = &log, &log
	client, err := kgo.NewClient(kgo.SeedBrokers(b.Address))
	if err != nil {
		return err
	}
	defer client.Close()
	if err := process.Start(); err != nil {
		return err
	}
	b.process, b.ended = process, ended
	go func() {
		defer close(ended)
		_ = process.Wait() // It is always killed.
	}()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	for client.Ping(ctx) != nil {
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-ended:
		case <-ctx.Done():
		}
		b.Kill()
		return fmt.Errorf("the broker did not start:\n%s", &log)
	}
	return nil
}
