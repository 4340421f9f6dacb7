package main

import "os"

// waitForParentExit waits on the parent's process handle. If the wait fails, it never returns.
func waitForParentExit() {
	parentProcess, err := os.FindProcess(os.Getppid())
	if err == nil {
		_, err = parentProcess.Wait()
	}
	if err != nil {
		select {}
	}
}
