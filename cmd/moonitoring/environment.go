package main

import (
	"io"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/config"
)

// environment holds the process's environment variables and standard streams.
// Commands write results to stdout, and progress and errors to stderr.
type environment struct {
	getenv         func(string) string
	stdin          io.Reader
	stdout, stderr io.Writer
}

// loadSettings resolves the MOONITORING_* variables. Pass the result's Client to client.New.
func (e *environment) loadSettings() (config.Settings, error) {
	settings, err := config.ResolveSettings(nil, e.getenv)
	settings.Client.UserAgent = "moonitoring/" + version
	return settings, err
}
