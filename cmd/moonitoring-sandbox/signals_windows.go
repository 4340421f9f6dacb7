package main

import "os"

// signalRelay is a no-op on Windows, because the console also sends Ctrl-C to the child process.
type signalRelay struct{}

func newSignalRelay() signalRelay { return signalRelay{} }

func (signalRelay) forwardSignals(<-chan os.Signal, *os.Process) {}
