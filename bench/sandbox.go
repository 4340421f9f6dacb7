package main

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
)

// sandboxCase is a figure from one of the Go benchmarks in internal/sandbox.
type sandboxCase struct {
	name, benchmark, benchtime string
	// unit is that of the benchmark's metric, and label is how the table shows it.
	unit, label string
}

var sandboxCases = []sandboxCase{
	{"Sandbox: pushes to the built-in inbox", "BenchmarkPushes", "3s", "pushes/s", "a second"},
	{"Sandbox: memory for a million delivered events", "BenchmarkMillionEvents", "1x", "MB", "MB"},
}

// runBenchmark starts one process per case, because peak memory includes all earlier work in the process.
func (c sandboxCase) runBenchmark(ctx context.Context) (string, error) {
	const sandboxPackage = "github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	output, err := exec.CommandContext(ctx, "go", "test", "-run=^$", "-bench=^"+c.benchmark+"$", "-benchtime="+c.benchtime, sandboxPackage).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	metricMatch := regexp.MustCompile(`([\d.]+) ` + regexp.QuoteMeta(c.unit)).FindSubmatch(output)
	if metricMatch == nil {
		return "", fmt.Errorf("%s reported no figure in %s:\n%s", c.benchmark, c.unit, output)
	}
	value, err := strconv.ParseFloat(string(metricMatch[1]), 64)
	return formatThousands(int(value)) + " " + c.label, err
}
