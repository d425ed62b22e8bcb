// Package flink runs jobs on Apache Flink 2.1. The Java beside it lays their stages out as operators, and knows nothing of SQL.
package flink

import (
	"cmp"
	"context"
	"maps"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	flow "github.com/flowsql/flowsql/exec"
	"github.com/flowsql/flowsql/internal/sqlerr"
	"github.com/flowsql/flowsql/runner"
)

// Options say where and how jobs run.
type Options struct {
	Master             string // The job manager's REST address. Without one, a cluster runs within the driver.
	Jar                string // By default it is built once, with Maven.
	CheckpointDir      string
	CheckpointInterval time.Duration
	Savepoint          string
	Settings           map[string]string // Flink's own, over all others.
	Status             func(text string)
}

type engine struct {
	Options
	home, java string
	host, port string
}

const howToInstall = "Unpack Flink 2.1 from flink.apache.org, or run `pip install apache-flink==2.1.*`, whose package pyflink is such a directory. Set FLINK_HOME to it."

// Find returns the Flink that FLINK_HOME names.
func Find(options Options) (runner.Engine, error) {
	e := &engine{Options: options, home: os.Getenv("FLINK_HOME"), host: "127.0.0.1"}
	if e.home == "" {
		return nil, sqlerr.New(sqlerr.UndefinedFile, "Flink is not found: FLINK_HOME is not set").WithHint("%s", howToInstall)
	}
	if jars, _ := filepath.Glob(filepath.Join(e.home, "lib", "flink-dist-2.*.jar")); len(jars) == 0 {
		return nil, sqlerr.New(sqlerr.UndefinedFile, "FLINK_HOME is %q, which does not hold Flink 2", e.home).WithHint("%s", howToInstall)
	}
	java := "java"
	if home := os.Getenv("JAVA_HOME"); home != "" {
		java = filepath.Join(home, "bin", java)
	}
	var err error
	if e.java, err = exec.LookPath(java); err != nil {
		return nil, sqlerr.New(sqlerr.UndefinedFile, "Java is not found: %v", err).WithHint("Install Java 17 or later, such as Debian's default-jdk-headless.")
	}
	if e.Master != "" {
		address := strings.TrimSuffix(strings.TrimPrefix(e.Master, "http://"), "/")
		if e.host, e.port, err = net.SplitHostPort(address); err != nil {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "--master %q is not the address of a job manager", e.Master).WithHint("Give its REST port, as in 127.0.0.1:8081.")
		}
	}
	return e, nil
}

func (*engine) Accepts(*runner.Query) error { return nil }

// moduleOptions are the parts of the JDK that Flink's own scripts open to it.
var moduleOptions = regexp.MustCompile(`--add-(?:opens|exports)=\S+`)

func (e *engine) Driver(ctx context.Context, socket, dir string) (_ *exec.Cmd, err error) {
	if e.Master != "" {
		// Flink's client would go on trying for minutes.
		conn, err := (&net.Dialer{Timeout: 10 * time.Second}).DialContext(ctx, "tcp", net.JoinHostPort(e.host, e.port))
		if err != nil {
			return nil, sqlerr.New(sqlerr.ConnectionFailure, "Flink's job manager does not answer: %v", err).WithHint("Start the cluster, or leave --master out to run here.")
		}
		_ = conn.Close() // Nothing was sent.
	}
	settingsDir := cmp.Or(os.Getenv("FLINK_CONF_DIR"), filepath.Join(e.home, "conf"))
	settings, err := os.ReadFile(filepath.Join(settingsDir, "config.yaml"))
	if err != nil {
		return nil, err
	}
	mode := "local"
	if e.Master != "" {
		mode = "remote"
	}
	return exec.Command(e.java, append(moduleOptions.FindAllString(string(settings), -1),
		"-Djava.io.tmpdir="+dir, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC",
		"-cp", e.Jar+string(filepath.ListSeparator)+filepath.Join(e.home, "lib", "*"), "org.flowsql.flink.Driver", socket, settingsDir, mode)...), nil
}

func (e *engine) Settings(ctx context.Context, job *runner.Job) (map[string]string, error) {
	if err := e.findJar(ctx); err != nil {
		return nil, err
	}
	// Two batches of collected rows must fit in one of Flink's messages, of 10 MB.
	settings := map[string]string{
		"execution.target": "remote", "execution.attached": "false", "rest.address": e.host, "pipeline.jars": location(e.Jar),
		"restart-strategy.type": "none", "collect-sink.batch-size.max": "3 mb",
	}
	if e.Master == "" {
		for _, key := range []string{"jobmanager.bind-host", "jobmanager.rpc.address", "taskmanager.bind-host", "taskmanager.host", "rest.bind-address"} {
			settings[key] = e.host
		}
		settings["rest.bind-port"], settings["web.submit.enable"] = "0", "false"
	} else {
		settings["rest.port"] = e.port
	}
	if job.Checkpoints {
		maps.Copy(settings, map[string]string{
			"restart-strategy.type": "exponential-delay", "restart-strategy.exponential-delay.max-backoff": "10 s",
			"execution.checkpointing.interval":                          strconv.FormatInt(max(e.CheckpointInterval.Milliseconds(), 10), 10),
			"execution.checkpointing.dir":                               location(e.CheckpointDir),
			"execution.checkpointing.savepoint-dir":                     location(e.CheckpointDir),
			"execution.checkpointing.externalized-checkpoint-retention": "RETAIN_ON_CANCELLATION",
		})
		if e.Savepoint != "" {
			settings["execution.state-recovery.path"] = location(e.Savepoint)
		}
	}
	maps.Copy(settings, e.Options.Settings)
	// The answers rest on these.
	for key, value := range map[string]string{
		"parallelism.default": strconv.Itoa(job.Parallelism), "pipeline.max-parallelism": strconv.Itoa(flow.KeyGroups),
		"execution.runtime-mode": "streaming", "pipeline.object-reuse": "true", "pipeline.operator-chaining.enabled": "true",
		"execution.checkpointing.mode": "EXACTLY_ONCE", "execution.checkpointing.unaligned.enabled": "false",
		"execution.checkpointing.checkpoints-after-tasks-finish": "true",
	} {
		if _, isGiven := e.Options.Settings[key]; isGiven {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "Flink's setting %s cannot be changed: FlowSQL needs it to be %s", key, value)
		}
		settings[key] = value
	}
	return settings, nil
}

// location returns a path as Flink wants it, and leaves a URL as it is.
func location(path string) string {
	if parsed, err := url.Parse(path); err == nil && len(parsed.Scheme) > 1 {
		return path
	}
	absolute, _ := filepath.Abs(path) // Only a lost working directory fails it, and then the job fails too.
	return "file://" + filepath.ToSlash(absolute)
}
