package sqltest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/flowsql/flowsql/internal/testenv"
)

const (
	keyID, secretKey = "alice", "wonderland"
	bucketName       = "lake"
	identities       = `{"identities": [{"name": "alice", "actions": ["Admin", "Read", "List", "Write"],
		"credentials": [{"accessKey": "` + keyID + `", "secretKey": "` + secretKey + `"}]}]}`
)

// seaweed is a SeaweedFS server with one bucket, and a client of it that is not FlowSQL's.
type seaweed struct {
	*minio.Client
	t       *testing.T
	dir     string
	args    []string
	process *exec.Cmd
}

func startSeaweed(t *testing.T) *seaweed {
	if testing.Short() {
		t.Skip("SeaweedFS is slow to start")
	}
	program, err := exec.LookPath(filepath.Join(testenv.ServiceDir("seaweedfs"), "bin", "weed"))
	testenv.Require(t, err, "run .ci/services/seaweedfs")
	w := &seaweed{t: t, dir: t.TempDir(), args: []string{
		program, "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=200", "-volume.max=30", "-volume.minFreeSpace=0", "-volume.preStopSeconds=0",
		"-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock",
	}}
	must(t, os.WriteFile(filepath.Join(w.dir, "s3.json"), []byte(identities), 0o600))
	w.Client, err = minio.New(w.choosePorts(), &minio.Options{Creds: credentials.NewStaticV4(keyID, secretKey, ""), Region: "us-east-1", MaxRetries: 1})
	must(t, err)
	t.Cleanup(w.kill)
	w.start()
	return w
}

// choosePorts returns the address of S3.
func (w *seaweed) choosePorts() string {
	services := []string{"s3", "master", "volume", "filer"}
	ports, err := testenv.FreePorts(2 * len(services))
	must(w.t, err)
	for i, service := range services {
		w.args = append(w.args, fmt.Sprintf("-%s.port=%d", service, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", service, ports[2*i+1]))
	}
	return testenv.Loopback(ports[0])
}

// start returns once the server takes writes.
func (w *seaweed) start() {
	var log strings.Builder
	w.process = exec.Command(w.args[0], w.args[1:]...)
	w.process.Dir, w.process.Env, w.process.Stderr = w.dir, []string{"HOME=" + w.dir, "TMPDIR=" + w.dir}, &log
	must(w.t, w.process.Start())
	ctx, cancel := context.WithTimeout(w.t.Context(), 2*time.Minute)
	defer cancel()
	for range time.Tick(100 * time.Millisecond) {
		_ = w.MakeBucket(ctx, bucketName, minio.MakeBucketOptions{}) // After a restart it is there.
		_, err := w.PutObject(ctx, bucketName, "ready", strings.NewReader("yes"), 3, minio.PutObjectOptions{})
		if err == nil {
			return
		} else if ctx.Err() != nil {
			w.kill()
			w.t.Fatalf("%v\n%s", err, &log)
		}
	}
}

func (w *seaweed) kill() {
	if w.process != nil && w.process.Process != nil {
		_ = w.process.Process.Kill() // It may have ended by itself.
		_ = w.process.Wait()         // It reports the signal.
	}
	w.process = nil
}

func (w *seaweed) put(t *testing.T, key, content string) {
	t.Helper()
	must(t, w.tryPut(t, key, content))
}

func (w *seaweed) tryPut(t *testing.T, key, content string) error {
	_, err := w.PutObject(t.Context(), bucketName, key, strings.NewReader(content), int64(len(content)), minio.PutObjectOptions{})
	return err
}

func (w *seaweed) keys(t *testing.T, prefix string) (keys []string) {
	for found := range w.ListObjectsIter(t.Context(), bucketName, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		must(t, found.Err)
		keys = append(keys, found.Key)
	}
	return keys
}

// loginAt returns the options for a store, as WITH spells them.
func loginAt(endpoint string) string {
	return fmt.Sprintf("endpoint = '%s', access_key_id = '%s', secret_access_key = '%s'", endpoint, keyID, secretKey)
}

func (w *seaweed) login() string { return loginAt(w.EndpointURL().String()) }

// with returns the WITH clause for a path in the bucket.
func (w *seaweed) with(path, more string) string {
	return fmt.Sprintf(" WITH (connector = 'file', path = 's3://%s/%s', %s%s)", bucketName, path, w.login(), more)
}

// at returns what follows COPY's TO or FROM.
func (w *seaweed) at(path, more string) string {
	return fmt.Sprintf(" 's3://%s/%s' (%s%s)", bucketName, path, strings.ReplaceAll(w.login(), " =", ""), more)
}
