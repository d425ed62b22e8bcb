//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path/filepath"
	"regexp"
	"strconv"
	"time"
)

const (
	usageSamples = 240
	// allowedGrowth is from the mean of a run's second quarter to that of its last. Steady growth from nothing gives 2.3.
	allowedGrowth = 1.2
)

var resources = [...]struct {
	name, metric string // Without a metric, it is the data directory.
	unit         float64
}{
	{"resident MB", "process_resident_memory_bytes", 1e6}, {"heap objects, thousands", "go_memstats_heap_objects", 1e3},
	{"goroutines", "go_goroutines", 1}, {"open files", "process_open_fds", 1}, {"MB on disk", "", 1e6},
}

// usage has an amount for each of the resources.
type usage [len(resources)]float64

func watchUsage(ctx context.Context, page, dir string) (samples []usage, err error) {
	for pace := time.Tick(*soakTime / usageSamples); len(samples) < usageSamples; {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-pace:
		}
		sample, err := readUsage(page, dir)
		if err != nil {
			return nil, err
		}
		samples = append(samples, sample)
	}
	return samples, nil
}

func readUsage(page, dir string) (sample usage, err error) {
	response, err := http.Get("http://" + page + "/metrics")
	if err != nil {
		return sample, err
	}
	metrics, err := io.ReadAll(response.Body)
	err = errors.Join(err, response.Body.Close())
	for i := 0; i < len(resources) && err == nil; i++ {
		if name := resources[i].metric; name == "" {
			sample[i], err = bytesUnder(dir)
		} else if line := regexp.MustCompile(`(?m)^` + name + ` (.*)$`).FindSubmatch(metrics); line != nil {
			sample[i], err = strconv.ParseFloat(string(line[1]), 64)
		} else {
			err = fmt.Errorf("the server has no metric %s", name)
		}
	}
	return sample, err
}

func bytesUnder(dir string) (bytes float64, err error) {
	err = filepath.Walk(dir, func(_ string, file fs.FileInfo, err error) error {
		if err == nil {
			bytes += float64(file.Size())
		} else if errors.Is(err, fs.ErrNotExist) {
			return nil // The server has just removed it.
		}
		return err
	})
	return bytes, err
}

func checkLevel(samples []usage) (err error) {
	for i, resource := range resources {
		var means [4]float64
		for at, sample := range samples {
			means[at*len(means)/len(samples)] += sample[i] / resource.unit * float64(len(means)) / float64(len(samples))
		}
		show("Soak: mean "+resource.name+", by quarter", fmt.Sprintf("%.0f", means), "", "")
		if means[3] > means[1]*allowedGrowth {
			err = errors.Join(err, fmt.Errorf("%s did not level off", resource.name))
		}
	}
	return err
}
