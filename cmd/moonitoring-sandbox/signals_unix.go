//go:build unix

package main

import (
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// groupSignalDelay is the delay before forwarding a signal, because timeout(1) signals this process before its process group.
const groupSignalDelay = 100 * time.Millisecond

// signalRelay forwards only the signals that the child process didn't receive directly, because Terraform exits without cleanup
// on a second signal. A process can't detect whether a signal was sent to its process group, so an idle cat(1) process in the
// group is the sentinel. A separate process group would detach the child process from the terminal.
type signalRelay struct {
	sentinel       *exec.Cmd
	sentinelStdin  io.Writer
	sentinelStdout io.Reader
}

// newSignalRelay starts the sentinel process. If the sentinel fails to start, the returned relay forwards every signal.
func newSignalRelay() signalRelay {
	sentinel := exec.Command("cat") // cat exits on EOF when this process exits.
	sentinelStdin, inputErr := sentinel.StdinPipe()
	sentinelStdout, outputErr := sentinel.StdoutPipe()
	if inputErr != nil || outputErr != nil || sentinel.Start() != nil {
		return signalRelay{}
	}
	return signalRelay{sentinel, sentinelStdin, sentinelStdout}
}

func (r *signalRelay) forwardSignals(signals <-chan os.Signal, process *os.Process) {
	for receivedSignal := range signals {
		time.Sleep(groupSignalDelay)
		if r.wasGroupSignalled() {
			_ = r.sentinel.Wait()
			*r = newSignalRelay()
			for range len(signals) {
				<-signals
			}
			if groupID, err := syscall.Getpgid(process.Pid); err == nil && groupID == syscall.Getpgrp() {
				continue
			}
		}
		_ = process.Signal(receivedSignal) // Signal fails only if the child process has exited.
	}
}

// wasGroupSignalled reports whether the sentinel received a fatal signal, in which case it can't echo a byte from its stdin.
func (r *signalRelay) wasGroupSignalled() bool {
	if r.sentinel == nil {
		return false
	}
	echoBuffer := []byte{'\n'}
	_, _ = r.sentinelStdin.Write(echoBuffer) // If Write fails, the following Read also fails.
	_, err := r.sentinelStdout.Read(echoBuffer)
	return err != nil
}
