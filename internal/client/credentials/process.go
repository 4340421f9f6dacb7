package credentials

import (
	"os/exec"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

var (
	// runningCommands holds the *exec.Cmd of each token command that hasn't exited.
	runningCommands sync.Map
	// startLock prevents StopCommands from running between the start of a command and its insertion into runningCommands.
	startLock sync.Mutex
)

// runProcess runs cmd, and kills its process tree if its context is done first.
//
// A process group would simplify the kill, but would detach cmd from the terminal, where tools such
// as gpg prompt for a passphrase.
func runProcess(cmd *exec.Cmd) error {
	cmd.Cancel = func() error { return killProcessTree(cmd.Process.Pid) }
	// After cmd exits, a background child process may still hold its stdout pipe open.
	cmd.WaitDelay = time.Second
	if err := startProcess(cmd); err != nil {
		return err
	}
	defer runningCommands.Delete(cmd)
	return cmd.Wait()
}

func startProcess(cmd *exec.Cmd) error {
	startLock.Lock()
	defer startLock.Unlock()
	if err := cmd.Start(); err != nil {
		return err
	}
	runningCommands.Store(cmd, nil)
	return nil
}

// StopCommands stops every token command that is still running. Call it before the process exits.
func StopCommands() {
	startLock.Lock()
	defer startLock.Unlock()
	for cmd := range runningCommands.Range {
		_ = cmd.(*exec.Cmd).Cancel() // The process may have already exited.
	}
}

func killProcessTree(pid int) error {
	root, err := process.NewProcess(int32(pid))
	if err != nil {
		return err
	}
	// List the descendants before killing root, because orphaned processes are reparented.
	descendants := listDescendants(root)
	err = root.Kill()
	for _, descendant := range descendants {
		_ = descendant.Kill() // The process may have already exited.
	}
	return err
}

func listDescendants(parent *process.Process) []*process.Process {
	var descendants []*process.Process
	parentStartTime, _ := parent.CreateTime()
	children, _ := parent.Children()
	for _, child := range children {
		// On Windows, a process older than parent may have a stale parent PID that parent has since reused.
		if childStartTime, err := child.CreateTime(); err == nil && childStartTime >= parentStartTime {
			descendants = append(append(descendants, child), listDescendants(child)...)
		}
	}
	return descendants
}
