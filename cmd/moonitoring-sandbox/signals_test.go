//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"testing"
)

func TestRun_DeliversProcessAndGroupSignals(t *testing.T) {
	t.Parallel()
	for _, sentSignal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		for target, pidSign := range map[string]int{"run": 1, "the group": -1} {
			t.Run(fmt.Sprintf("%s to %s", sentSignal, target), func(t *testing.T) {
				runProcess := newCommand(t, "run", "--", "cat")
				runProcess.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
				input, err := runProcess.StdinPipe()
				requireNoError(t, err)
				_, err = fmt.Fprintln(input, "ready")
				requireNoError(t, err)
				startAndReadLines(t, runProcess, 1)
				requireNoError(t, syscall.Kill(pidSign*runProcess.Process.Pid, sentSignal))
				if err := runProcess.Wait(); runProcess.ProcessState.ExitCode() != 128+int(sentSignal) {
					t.Errorf("run exited with %v, expected 128 plus the signal number", err)
				}
			})
		}
	}
}

func TestSignalRelay_SkipsGroupSignals(t *testing.T) {
	// Handle SIGINT, as runCommand.Run does. Otherwise, in a background job, child processes inherit SIGINT as ignored.
	handledSignals := make(chan os.Signal, 1)
	signal.Notify(handledSignals, os.Interrupt)
	defer signal.Stop(handledSignals)

	relay := newSignalRelay()
	defer func() { _, _ = relay.sentinel.Process.Kill(), relay.sentinel.Wait() }()
	for _, sentSignal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		// A second sentinel simulates the child process, so wasGroupSignalled reports whether the child received a signal.
		command := newSignalRelay()
		relaySignals := func(signalCount int) {
			signals := make(chan os.Signal, signalCount)
			for range signalCount {
				signals <- sentSignal
			}
			close(signals)
			relay.forwardSignals(signals, command.sentinel.Process)
		}

		if groupID, err := syscall.Getpgid(relay.sentinel.Process.Pid); err != nil || groupID != syscall.Getpgrp() {
			t.Fatalf("the sentinel isn't in this process's group: %v", err)
		}
		// Simulate timeout(1), which signals both the process and its process group.
		requireNoError(t, relay.sentinel.Process.Signal(sentSignal))
		relaySignals(2)
		if command.wasGroupSignalled() {
			t.Errorf("%s was forwarded although the process group had received it", sentSignal)
		}

		relaySignals(1)
		if !command.wasGroupSignalled() {
			t.Fatalf("%s wasn't forwarded although the process group hadn't received it", sentSignal)
		}
		if exitErr, ok := errors.AsType[*exec.ExitError](command.sentinel.Wait()); !ok || getExitStatus(exitErr) != 128+int(sentSignal) {
			t.Errorf("after %s, the child process exited with %v", sentSignal, exitErr)
		}
	}
}
