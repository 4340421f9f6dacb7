package doctest

import (
	"context"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/cli"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/fault"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/acctest/testconfig"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox"
)

const (
	actionsGuidePath = "../templates/guides/github-actions.md"
	testingGuidePath = "../templates/guides/testing.md"
)

// job is a job of the guide's workflow, in a workspace that manages one push subscription.
type job struct {
	pageRunner
	steps []workflowStep
}

func newJob(env *acctest.Env, name string) job {
	t := env.T
	t.Helper()
	r := newPageRunner(env, env.NewWorkspace(testconfig.FormatSubscription(testconfig.URLArgument, testconfig.CalvingTypeArgument)), actionsGuidePath)
	r.Setenv("MOONITORING_ENDPOINT", env.Endpoint)
	r.Setenv("TF_CLI_ARGS_apply", "")
	var parsedWorkflow workflow
	acctest.RequireNoError(t, yaml.Unmarshal([]byte(r.getCodeBlocks("GitHub Actions and remote runs", "yaml")), &parsedWorkflow))
	secretReplacer := strings.NewReplacer("${{ secrets.READ_TOKEN }}", sandbox.ReadToken, "${{ secrets.MANAGE_TOKEN }}", sandbox.Token)
	r.Setenv("MOONITORING_ACCESS_TOKEN", secretReplacer.Replace(parsedWorkflow.Jobs[name].Env["MOONITORING_ACCESS_TOKEN"]))
	for _, step := range parsedWorkflow.Jobs[name].Steps {
		if strings.HasPrefix(step.Uses, "hashicorp/setup-terraform") && step.With["terraform_wrapper"] != false {
			t.Errorf("the %s job uses setup-terraform's wrapper, which forwards no signal", name)
		}
	}
	return job{pageRunner: r, steps: parsedWorkflow.Jobs[name].Steps}
}

// prepareLastStep returns an unstarted command for the job's plan or apply step. Like GitHub's runner, it runs a script file
// with bash.
func (j job) prepareLastStep() *exec.Cmd {
	// If Terraform doesn't receive the signal, it retries verification for five minutes, so set a shorter timeout.
	ctx, cancel := context.WithTimeout(j.t.Context(), 2*time.Minute)
	j.t.Cleanup(cancel)
	stepCommand := j.NewCommand(ctx, "bash", "-e", j.WriteFile("step.sh", j.steps[len(j.steps)-1].Run))
	stepCommand.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stepCommand.Cancel = func() error { return syscall.Kill(-stepCommand.Process.Pid, syscall.SIGKILL) }
	return stepCommand
}

// runAndCancelStep runs the last step and, like GitHub's runner, signals only the step's root process. It sends SIGINT during
// verification and, if isAPISlow, SIGTERM while the rollback's DELETE request is blocked.
func (j job) runAndCancelStep(env *acctest.Env, isAPISlow bool) cli.Result {
	stepCommand, startSignal := j.prepareLastStep(), make(chan struct{})
	newSignalSender := func(signal syscall.Signal) func() {
		return func() {
			<-startSignal
			_ = stepCommand.Process.Signal(signal)
		}
	}
	env.Faults.Reset()
	env.Faults.QueueFaults(fault.VerifyRequest, fault.RunHookBefore(newSignalSender(syscall.SIGINT), fault.PassThrough))
	if isAPISlow {
		env.Faults.QueueFaults(fault.DeleteRequest, fault.RunHookBefore(newSignalSender(syscall.SIGTERM), fault.StallRequest))
	}
	waitForExit := cli.StartCommand(stepCommand)
	close(startSignal)
	defer env.Faults.Reset()
	return acctest.Must(waitForExit())(j.t)
}

func TestAccWorkflow_HandlesCancellation(t *testing.T) {
	env := acctest.StartEnv(t)
	env.Receiver.SetResponse(acctest.RespondWithStatus(http.StatusServiceUnavailable))
	applyJob := newJob(env, "apply")

	if result := applyJob.runAndCancelStep(env, false); result.ExitCode != 1 || len(env.ListSubscriptions())+len(applyJob.ReadSubscriptionIDs()) > 0 {
		t.Fatalf("the cancelled job exited with %d, and left %d subscriptions:\n%s", result.ExitCode, len(env.ListSubscriptions()), result.GetCombinedOutput())
	}

	result := applyJob.runAndCancelStep(env, true)
	untrackedSubscription := env.GetOnlySubscription()
	if !result.OutputContains("Two interrupts received") {
		t.Fatalf("SIGTERM didn't end the job:\n%s", result.GetCombinedOutput())
	}
	env.Receiver.SetResponse(acctest.RespondWithSuccess)
	applyJob.WaitForExitCode(1, cli.StartCommand(applyJob.prepareLastStep())).AssertOutputContains(untrackedSubscription.ID, "import")
	env.GetOnlySubscription()
}

func TestAccWorkflow_PlansWithReadOnlyToken(t *testing.T) {
	env := acctest.StartEnv(t)
	planJob := newJob(env, "plan")
	planJob.WaitForExitCode(0, cli.StartCommand(planJob.prepareLastStep())).AssertOutputContains("1 to add").AssertOutputOmits("Warning")

	// The read-only token prevents writes even if a pull request changes the job to run apply.
	planJob.AssertApplyFails()
	if createdSubscriptions := env.ListSubscriptions(); len(createdSubscriptions) > 0 {
		t.Errorf("the plan job's token created %d subscriptions", len(createdSubscriptions))
	}

	workflowPath := planJob.WriteFile("workflow.yml", planJob.getCodeBlocks("GitHub Actions and remote runs", "yaml"))
	planJob.WaitForExitCode(0, cli.StartCommand(planJob.NewCommand(t.Context(), acctest.FetchTool(t, "ACTIONLINT"), workflowPath)))
}

func TestAccGuide_SetsForceDestroyFromVariable(t *testing.T) {
	const heading = "Forcing a destroy on a remote run"
	env := acctest.StartEnv(t)
	r := newPageRunner(env, env.NewWorkspace(testconfig.FormatSubscription(testconfig.URLArgument, testconfig.CalvingTypeArgument)), actionsGuidePath)
	r.WriteFile("provider.tf", r.getCodeBlocks(heading, "hcl"))
	r.RunApply()
	env.FailDeliveries(acctest.CalvingEventType, 2)
	r.WriteConfig("")
	r.AssertPlanFails().AssertOutputContains("2 failed deliveries")
	r.runSection(heading, 1).AssertOutputContains("2 failed deliveries") // The guide's placeholderID doesn't match the subscription.
	r.runShellScript(strings.ReplaceAll(r.getCodeBlocks(heading, "sh"), placeholderID, env.GetOnlySubscription().ID), 0).AssertOutputContains("1 destroyed")
}

func TestActionsGuide_PinsTerraformAndKeepsContentsPermission(t *testing.T) {
	guide := readFile(t, actionsGuidePath)
	version := regexp.MustCompile(`(?m)^TERRAFORM *= terraform-(\S+)$`).FindStringSubmatch(readFile(t, "../Makefile"))[1]
	if strings.Count(guide, "hashicorp/setup-terraform") != strings.Count(guide, "terraform_version: "+version+"\n") {
		t.Errorf("a setup-terraform step doesn't pin the tested version, %s", version)
	}
	var job struct{ Permissions map[string]string }
	acctest.RequireNoError(t, yaml.Unmarshal([]byte(pageRunner{t: t, markdown: guide}.getCodeBlocks("With no secret stored in GitHub", "yaml")), &job))
	if job.Permissions["contents"] != "read" || job.Permissions["id-token"] != "write" {
		t.Errorf("the job's permissions are %v, expected contents: read and id-token: write", job.Permissions)
	}
}

func TestAccGuidePreviewEnvironments(t *testing.T) {
	env := acctest.StartEnv(t)
	r := newPageRunner(env, env.NewEmptyWorkspace(), testingGuidePath)
	r.WriteConfig(r.getCodeBlocks("An environment for each pull request", "hcl"))
	for _, pullRequestNumber := range []string{"1", "2"} {
		r.Setenv("PR", pullRequestNumber)
		r.runSection("Open or update a preview", 0).AssertOutputContains("2 added")
	}
	eventIDs := env.PublishEvents(acctest.CalvingEventType, 1)
	env.AssertEventsReceived(env.Receiver, eventIDs, eventIDs)

	// The outage pauses both push subscriptions, and the pull subscriptions have unread events.
	env.SimulateOutage()
	env.Receiver.SetResponse(acctest.RespondWithStatus(http.StatusNotFound))
	r.Setenv("PR", "1")
	r.runSection("Close a preview", 0).AssertOutputContains("2 destroyed", "Warning", `Deleted workspace "pr-1"`)
	remainingSubscriptions := env.ListSubscriptions()
	if len(remainingSubscriptions) != 2 || !strings.Contains(remainingSubscriptions[0].URL+remainingSubscriptions[1].URL, "//pr-2.") {
		t.Errorf("after closing the first preview, %d subscriptions remain, expected the second preview's 2", len(remainingSubscriptions))
	}
}
