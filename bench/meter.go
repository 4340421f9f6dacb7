package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

// With these variables set, this program wraps the provider or the moonitoring command, and records its resource usage.
const (
	meteredProviderVariable = "BENCH_METERED_PROVIDER"
	meterFileVariable       = "BENCH_METER_FILE"
)

// resourceUsage covers all the provider processes of one command: their CPU time together, and the largest peak.
type resourceUsage struct {
	cpuSeconds, peakMegabytes float64
}

func runMeteredProcess() {
	provider := exec.CommandContext(context.Background(), os.Getenv(meteredProviderVariable), os.Args[1:]...)
	provider.Stdin, provider.Stdout, provider.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := provider.Run(); provider.ProcessState == nil {
		log.Fatal(err)
	}
	state := provider.ProcessState
	line := fmt.Sprintln((state.UserTime() + state.SystemTime()).Seconds(), getPeakBytes(state)/1e6)
	if err := os.WriteFile(fmt.Sprint(os.Getenv(meterFileVariable), os.Getpid()), []byte(line), 0o600); err != nil {
		log.Fatal(err)
	}
	os.Exit(state.ExitCode())
}

// newMeteredSubject returns a metered subject, and a function that reads the resource usage of its single run.
func (r *fixture) newMeteredSubject(s subject) (subject, func() (resourceUsage, error), error) {
	directory, err := os.MkdirTemp(r.directory, "meter")
	if err != nil {
		return s, nil, err
	}
	executablePath, err := os.Executable()
	configPath, pathPrefix := filepath.Join(directory, "cli.tfrc"), filepath.Join(directory, "usage-")
	err = errors.Join(err,
		os.Symlink(executablePath, filepath.Join(directory, "terraform-provider-moonitoring")),
		os.WriteFile(configPath, fmt.Appendf(nil, `provider_installation { dev_overrides { "moonitoring/moonitoring" = %q } }`, directory), 0o600),
	)
	s.workspace = new(*s.workspace)
	program := r.providerPath
	if s.invocations != nil {
		program, s.workspace.BinaryPath = s.workspace.BinaryPath, executablePath
	}
	s.workspace.Env = slices.Concat(s.workspace.Env, []string{"TF_CLI_CONFIG_FILE=" + configPath, meteredProviderVariable + "=" + program, meterFileVariable + "=" + pathPrefix})
	return s, func() (resourceUsage, error) { return readUsage(pathPrefix) }, err
}

func readUsage(pathPrefix string) (resourceUsage, error) {
	files, err := filepath.Glob(pathPrefix + "*")
	if err != nil || len(files) == 0 {
		return resourceUsage{}, errors.Join(err, errors.New("the meter recorded nothing"))
	}
	var totalUsage resourceUsage
	for _, file := range files {
		var processUsage resourceUsage
		line, err := os.ReadFile(file)
		if err == nil {
			_, err = fmt.Fscan(strings.NewReader(string(line)), &processUsage.cpuSeconds, &processUsage.peakMegabytes)
		}
		if err != nil {
			return resourceUsage{}, err
		}
		totalUsage.cpuSeconds += processUsage.cpuSeconds
		totalUsage.peakMegabytes = max(totalUsage.peakMegabytes, processUsage.peakMegabytes)
	}
	return totalUsage, nil
}

func getPeakBytes(state *os.ProcessState) float64 {
	maxRSS := float64(state.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS == "darwin" {
		return maxRSS
	}
	return maxRSS * 1024
}
