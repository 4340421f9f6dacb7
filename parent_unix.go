//go:build !windows

package main

import (
	"os"
	"time"
)

// waitForParentExit polls until the parent PID changes, which happens when the OS reparents an orphaned process.
func waitForParentExit() {
	for parentPID := os.Getppid(); os.Getppid() == parentPID; {
		time.Sleep(100 * time.Millisecond)
	}
}
