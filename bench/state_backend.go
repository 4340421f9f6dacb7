package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
)

// newStateBackend returns the server side of the CLI's http backend, for the workspaces in directory. It stores each
// state where the local backend would, so a case can prepare it as a file.
//
// The local backend serializes the whole state three times after each resource that it applies. With 1,000 resources,
// that takes several times as long as the rest of the apply, for any provider. A remote backend saves it every 20 seconds.
func newStateBackend(directory string) http.Handler {
	getPath := func(req *http.Request) string { return filepath.Join(directory, req.PathValue("workspace"), stateFile) }
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{workspace}", func(w http.ResponseWriter, req *http.Request) { http.ServeFile(w, req, getPath(req)) })
	mux.HandleFunc("POST /{workspace}", func(w http.ResponseWriter, req *http.Request) {
		state, err := io.ReadAll(req.Body)
		if err == nil {
			err = os.WriteFile(getPath(req), state, 0o600)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	return mux
}

func (r *fixture) formatBackendConfig(workspaceDirectory string) string {
	if r.usesLocalState {
		return ""
	}
	return fmt.Sprintf("terraform {\n  backend \"http\" { address = %q }\n}\n", r.stateServer.URL+"/"+filepath.Base(workspaceDirectory))
}
