// Command bench times real CLI runs of the provider on a sandbox that delays each request by 50 ms.
// It compares them with Mastercard's generic restapi provider, and with a plugin that does nothing.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"slices"
	"time"
)

// options holds the paths of the programs under test, the round count and the scale factor.
type options struct {
	terraformPath, tofuPath, providerPath, nullPluginPath, restapiPath string
	roundCount, scaleDivisor                                           int
	usesLocalState                                                     bool
}

func main() {
	log.SetFlags(0)
	if os.Getenv(meteredProviderVariable) != "" {
		runMeteredProcess()
		return
	}
	var o options
	flag.StringVar(&o.terraformPath, "terraform", "", "path of Terraform 1.14 or later")
	flag.StringVar(&o.tofuPath, "tofu", "", "path of OpenTofu")
	flag.StringVar(&o.providerPath, "provider", "", "path of this provider's release build")
	flag.StringVar(&o.nullPluginPath, "null-plugin", "", "path of the release build of bench/nullplugin")
	flag.StringVar(&o.restapiPath, "restapi", "", "path of the restapi provider")
	flag.IntVar(&o.roundCount, "rounds", 5, "timed runs of each subject; the slow cases take fewer")
	flag.IntVar(&o.scaleDivisor, "shrink", 1, "divide the number of subscriptions and failed deliveries by this, to try the cases quickly")
	flag.BoolVar(&o.usesLocalState, "local-state", false, "keep state in a local file instead of an http backend")
	namePattern := flag.String("run", "", "run only the cases whose name matches this regular expression")
	flag.Parse()

	ctx, stopSignalHandling := signal.NotifyContext(context.Background(), os.Interrupt)
	err := runBenchmarks(ctx, o, *namePattern)
	stopSignalHandling()
	if err != nil {
		log.Fatal(err)
	}
}

func runBenchmarks(ctx context.Context, o options, namePattern string) error {
	nameRegexp, err := regexp.Compile("(?i)" + namePattern)
	if err != nil {
		return fmt.Errorf("-run: %w", err)
	}
	if slices.Contains([]string{o.terraformPath, o.tofuPath, o.providerPath, o.nullPluginPath, o.restapiPath}, "") {
		return errors.New("the paths of five programs are needed; run `make bench`")
	}
	if o.roundCount < 1 || o.scaleDivisor < 1 {
		return errors.New("-rounds and -shrink must be at least 1")
	}
	fmt.Printf("%s/%s, %d cores, %s a request. Times are medians; ratios are medians of paired rounds.\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), requestLatency)

	// Continue with the remaining cases after a failure.
	var failures []error
	executedCount, startTime := 0, time.Now()
	runAndPrintRow := func(t *table, name string, measureCells func() ([]string, error)) {
		if !nameRegexp.MatchString(name) || ctx.Err() != nil {
			return
		}
		executedCount++
		if cells, err := measureCells(); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", name, err))
		} else {
			t.printRow(cells...)
		}
	}
	comparisonTable, standaloneTable, sandboxTable := &table{columns: comparisonColumns}, &table{columns: standaloneColumns}, &table{columns: []string{"Measure", "Result"}}
	for _, c := range listComparisonCases(scale(o.scaleDivisor)) {
		runAndPrintRow(comparisonTable, c.name, func() ([]string, error) { return runCase(ctx, o, c, formatComparisonRow) })
	}
	for _, c := range slices.Concat(listStandaloneCases(scale(o.scaleDivisor)), listCommandCases(scale(o.scaleDivisor))) {
		runAndPrintRow(standaloneTable, c.name, func() ([]string, error) { return runCase(ctx, o, c, formatStandaloneRow) })
	}
	for _, c := range sandboxCases {
		runAndPrintRow(sandboxTable, c.name, func() ([]string, error) {
			result, err := c.runBenchmark(ctx)
			return []string{c.name, result}, err
		})
	}
	fmt.Printf("\nThe run took %s.\n", time.Since(startTime).Round(time.Second))
	if executedCount == 0 {
		return fmt.Errorf("no case's name matches -run %q", namePattern)
	}
	return errors.Join(append(failures, ctx.Err())...)
}

func runCase(ctx context.Context, o options, c benchmarkCase, formatRow func(benchmarkCase, []measurements) []string) ([]string, error) {
	r, err := newFixture(ctx, o)
	if err != nil {
		return nil, err
	}
	defer r.releaseResources()
	subjects, err := c.prepareSubjects(ctx, r)
	if err != nil {
		return nil, err
	}
	subjectMeasurements, err := r.measureSubjects(ctx, subjects, min(o.roundCount, cmp.Or(c.maxRounds, o.roundCount)))
	if err != nil {
		return nil, err
	}
	return formatRow(c, subjectMeasurements), nil
}
