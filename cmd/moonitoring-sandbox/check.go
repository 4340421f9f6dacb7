package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/check"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/problem"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/push"
)

const (
	pollInterval = 100 * time.Millisecond
	// finalReadDelay is the delay before the last read of the --handled file, so that a receiver's concurrent workers can finish.
	finalReadDelay = 250 * time.Millisecond
)

var errChecksFailed = errors.New("the receiver failed a check")

type checkCommand struct {
	URL      string        `arg:"" help:"The receiver's production URL. The sandbox needs a --route for its host."`
	Audience string        `help:"The audience that the receiver expects. The default is the URL."`
	Type     string        `help:"An event type that the receiver acts on. The default is calving.registered.v1."`
	Handled  string        `placeholder:"FILE" help:"A file to which the receiver appends the ID of each event that it acts on. Four checks need it."`
	Wait     time.Duration `default:"10s" help:"How long to wait for the receiver to start listening, and later for it to write to the --handled file."`
	Timeout  time.Duration `default:"1m" help:"The timeout for all the requests together."`
	JSON     bool          `name:"json" help:"Print the report as JSON, when all checks are done."`
	organizationFlag
	controlFlags
}

func (c *checkCommand) Run(ctx context.Context) error {
	// Validate the --handled path before sending any request.
	if _, err := c.readHandledLog(); err != nil {
		return err
	}
	printer := &resultPrinter{isSilent: c.JSON, isHandledLogPending: c.Handled != ""}
	report, err := c.runChecksWithRetry(ctx, printer.printNewResults)
	if err != nil {
		return err
	}
	if c.Handled != "" {
		handledLog, err := c.waitForHandledLog(report.AreAllEventsHandled)
		if err != nil {
			return err
		}
		report.EvaluateHandledFile(handledLog)
	}
	printer.printFinalResults(report)
	if c.JSON {
		if err := printJSONLines(report); err != nil {
			return err
		}
	}
	switch {
	case report.CountResults(check.Fail) > 0:
		return errChecksFailed
	case report.HasTimedOut:
		return fmt.Errorf("the checks didn't finish within %s. Make the receiver respond faster, or raise --timeout", c.Timeout)
	}
	return nil
}

// runChecksWithRetry runs the receiver checks, and retries them for up to c.Wait while the receiver is unreachable.
func (c *checkCommand) runChecksWithRetry(ctx context.Context, onProgress func(check.Report)) (check.Report, error) {
	// The sandbox enforces c.Timeout. This longer client-side timeout applies if the sandbox doesn't respond.
	ctx, cancel := context.WithTimeout(ctx, max(c.Wait, 0)+max(c.Timeout, 0)+2*push.Timeout)
	defer cancel()
	request := sandbox.CheckRequest{URL: c.URL, Audience: c.Audience, OrganizationID: c.Organization, EventType: c.Type, Timeout: c.Timeout.String()}
	for deadline := time.Now().Add(c.Wait); ; time.Sleep(pollInterval) {
		report, err := c.newControlClient().CheckReceiver(ctx, request, onProgress)
		if apiProblem, ok := errors.AsType[*problem.Error](err); !ok || apiProblem.Reason != webhooksv1.VerificationReasonUnreachable {
			return report, err
		}
		if time.Now().After(deadline) {
			return report, fmt.Errorf("%w. Start the receiver at the address in the sandbox's --route, or raise --wait", err)
		}
	}
}

// waitForHandledLog polls the --handled file for up to c.Wait, for receivers that process events asynchronously.
func (c *checkCommand) waitForHandledLog(isComplete func(handledLog string) bool) (string, error) {
	for deadline := time.Now().Add(c.Wait); time.Now().Before(deadline); time.Sleep(pollInterval) {
		if handledLog, err := c.readHandledLog(); err != nil || isComplete(handledLog) {
			break
		}
	}
	time.Sleep(finalReadDelay)
	return c.readHandledLog()
}

// readHandledLog returns the content of the --handled file, or "" if the receiver hasn't created the file yet.
func (c *checkCommand) readHandledLog() (string, error) {
	info, err := os.Stat(c.Handled)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("--handled: %s isn't a regular file. Name the file to which the receiver appends event IDs", c.Handled)
	}
	content, err := os.ReadFile(c.Handled)
	if err != nil {
		return "", fmt.Errorf("--handled: %w", err)
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(content))
	return text, err
}

// resultPrinter prints each result once, as soon as it is final.
type resultPrinter struct {
	isSilent, isHandledLogPending bool
	hasPrintedHeading             bool
	printedCount                  int
}

func (p *resultPrinter) printNewResults(report check.Report) {
	if p.isSilent {
		return
	}
	if !p.hasPrintedHeading {
		p.hasPrintedHeading = true
		printCheckHeading(report)
	}
	for _, result := range report.Results[p.printedCount:] {
		if p.isHandledLogPending && result.NeedsHandledFile() {
			return
		}
		printResult(result)
		p.printedCount++
	}
}

func (p *resultPrinter) printFinalResults(report check.Report) {
	p.isHandledLogPending = false
	p.printNewResults(report)
	if !p.isSilent {
		fmt.Printf("\n%s\n%d passed, %d failed, %d unknown\n", check.KeyRotationNote, report.CountResults(check.Pass), report.CountResults(check.Fail), report.CountResults(check.Unknown))
	}
}

func printCheckHeading(report check.Report) {
	// A URL's path may be a secret, and the audience is often a variant of that URL.
	audience := "the audience from --audience"
	if report.Audience == report.URL {
		audience = "the URL as the audience"
	}
	fmt.Printf("Checking %s as Organization %s, with %s\n\n", push.GetHost(report.URL), report.OrganizationID, audience)
}

func printResult(result check.Result) {
	line := fmt.Sprintf("%-8s %s", strings.ToUpper(string(result.Verdict)), result.Title)
	if result.Detail != "" {
		line += ": " + result.Detail
	}
	if result.Fix != "" {
		line += "\n         Fix: " + result.Fix
	}
	fmt.Println(line)
}
