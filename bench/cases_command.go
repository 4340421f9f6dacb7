package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/cli"
)

// listCommandCases returns the cases that run the moonitoring command. Their CPU and peak memory columns measure that
// process.
func listCommandCases(s scale) []benchmarkCase {
	return []benchmarkCase{
		limitRounds(3, newHealthCommandCase(s.newCustomerFleet(1000))),
		limitRounds(1, newAllCommandsCase(fleet{subscriptionCount: s.scaleCount(10_000), hasSeparateOrganizations: true, isPush: true})),
	}
}

// invocation is one run of the moonitoring command.
type invocation struct {
	args             []string
	expectedExitCode int
	expectedOutput   string
}

func newHealthCommandCase(f fleet) benchmarkCase {
	return benchmarkCase{
		name: fmt.Sprint("`moonitoring health` for ", f),
		prepareSubjects: func(ctx context.Context, r *fixture) ([]subject, error) {
			dataSourceSubjects, err := newHealthCase(f).prepareSubjects(ctx, r)
			if err != nil {
				return nil, err
			}
			commandSubject, err := r.newCommandSubject(ctx, f, invocation{[]string{"health"}, 0, fmt.Sprintf("Healthy: %d subscription", f.subscriptionCount)})
			return append([]subject{commandSubject}, dataSourceSubjects...), err
		},
		formatNote: func(subjectMeasurements []measurements) string {
			return formatRatio(subjectMeasurements[0], subjectMeasurements[1]) + " times the data source"
		},
	}
}

// newAllCommandsCase has one row for three commands, because creating the fleet takes most of its time. The peak is the largest of the three.
func newAllCommandsCase(f fleet) benchmarkCase {
	const destinationFlag = "--destination=https://" + receiverHost
	failingFleet := f
	failingFleet.subscriptionCount = max(f.subscriptionCount/10, 1)
	return benchmarkCase{
		name: fmt.Sprintf("`moonitoring health`, `failed-deliveries` and `redeliver` for %s customers, a tenth with a failed delivery", formatThousands(f.subscriptionCount)),
		prepareSubjects: func(ctx context.Context, r *fixture) ([]subject, error) {
			commandSubject, err := r.newCommandSubject(ctx, f,
				invocation{[]string{"health", destinationFlag, "--format=json"}, 2, fmt.Sprintf("%d failed_deliveries.", failingFleet.subscriptionCount)},
				invocation{[]string{"failed-deliveries", destinationFlag}, 2, fmt.Sprintf("Searched %d Organization", f.subscriptionCount)},
				invocation{[]string{"redeliver", destinationFlag, "--max-per-second=1000"}, 0, fmt.Sprintf("queued %d failed", failingFleet.subscriptionCount)})
			commandSubject.checkResult = func(ctx context.Context) error {
				_, err := r.control.AdvanceClock(ctx, 0)
				return cmp.Or(err, r.receiver.checkAcceptedCount(failingFleet.subscriptionCount))
			}
			return []subject{commandSubject}, cmp.Or(err, r.createFleet(ctx, f), r.failDeliveries(ctx, failingFleet, 1))
		},
	}
}

// newCommandSubject returns a subject whose workspace runs the command, and lists f's Organizations in customers.json.
func (r *fixture) newCommandSubject(ctx context.Context, f fleet, invocations ...invocation) (subject, error) {
	names := map[string]string{}
	for i := range f.subscriptionCount {
		names[f.getOrganizationID(i)] = fmt.Sprint("Farm ", i)
	}
	content, _ := json.Marshal(names) // Strings always encode.
	w, err := r.newWorkspace(ctx, r.mirror, "")
	if err == nil {
		// `make build` puts the command beside the provider.
		w.BinaryPath = filepath.Join(filepath.Dir(r.providerPath), "moonitoring")
		err = w.WriteTextFile("customers.json", string(content))
	}
	return subject{workspace: w, invocations: invocations}, err
}

// runCommands runs the subject's invocations if it has any, and otherwise its CLI arguments.
func (s subject) runCommands(ctx context.Context) error {
	if s.invocations == nil {
		return runCLI(ctx, s.workspace, s.args...)
	}
	for _, i := range s.invocations {
		result, err := cli.StartCommand(s.workspace.NewCommand(ctx, s.workspace.BinaryPath, slices.Concat(i.args, []string{"--organizations-file=customers.json"})...))()
		if err == nil && (result.ExitCode != i.expectedExitCode || !result.OutputContains(i.expectedOutput)) {
			err = fmt.Errorf("%v exited with %d, expected %d and the text %q:\n%.4000s", i.args, result.ExitCode, i.expectedExitCode, i.expectedOutput, result.Stderr+result.Stdout)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
