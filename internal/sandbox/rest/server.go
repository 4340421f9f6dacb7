// Package rest implements the OpenAPI contract: authentication, idempotency, pagination and problem responses.
package rest

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/access"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/clock"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/problem"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

const maxBodyBytes = 64 << 10

// Config holds the server's dependencies and accepted credentials.
type Config struct {
	Service  *access.Service
	Clock    *clock.Clock
	Identity webhooksv1.DeliveryIdentity
	// Tokens are the bearer tokens that never expire.
	Tokens  map[string]Caller
	Clients map[string]Client
}

// Server registers API operations on an http.ServeMux.
type Server struct {
	config          Config
	mux             *http.ServeMux
	methodsByPath   map[string][]string // Allowed HTTP methods.
	issuedTokens    sync.Map            // Maps each unexpired token to its Caller.
	idempotencyKeys idempotencyStore
}

// Request is an authorized request whose body has been read.
type Request struct {
	*http.Request
	Caller Caller
	token  string
	body   []byte
}

// Response is an operation's HTTP response. If Body is nil, no body is written.
type Response struct {
	Status int
	Header http.Header
	Body   any
}

// Stream is a response body that is written incrementally instead of buffered.
type Stream interface{ WriteJSON(io.Writer) error }

// Operation handles an authorized request, and returns a Response or a problem error.
type Operation func(*Request) (Response, error)

// NewOKResponse returns 200 with a JSON body.
func NewOKResponse(body any) (Response, error) {
	return Response{Status: http.StatusOK, Body: body}, nil
}

// RegisterAPI registers the contract's operations on mux, and a 404 problem handler for all unmatched paths.
func RegisterAPI(mux *http.ServeMux, config Config) *Server {
	s := &Server{config: config, mux: mux, methodsByPath: map[string][]string{}}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		writeResponse(w, newProblemResponse(problem.NewNotFound("path", r.URL.Path)))
	})
	s.registerOperations()
	return s
}

// HandleOperation registers operation at pattern. The caller must have capability, and access to the Organization if pattern contains
// {organization_id}.
func (s *Server) HandleOperation(pattern string, capability Capability, operation Operation) {
	s.registerRoute(pattern, func(r *http.Request) (Response, error) {
		request, err := s.authorizeRequest(r, capability)
		if err != nil {
			return Response{}, err
		}
		request.body, err = io.ReadAll(r.Body)
		if _, isTooLarge := errors.AsType[*http.MaxBytesError](err); isTooLarge {
			return Response{}, problem.NewInvalidRequest(http.StatusRequestEntityTooLarge, "the body is larger than %d bytes", maxBodyBytes)
		}
		if err != nil {
			return Response{}, problem.NewInvalidRequest(http.StatusBadRequest, "the body couldn't be read: %v", err)
		}
		return operation(request)
	})
}

func (s *Server) registerRoute(pattern string, handleRequest func(*http.Request) (Response, error)) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
		writeResponse(w, toResponse(handleRequest(r)))
	})
	method, path, _ := strings.Cut(pattern, " ")
	if s.methodsByPath[path] = append(s.methodsByPath[path], method); len(s.methodsByPath[path]) == 1 {
		s.mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			allowedMethods := strings.Join(s.methodsByPath[path], ", ")
			w.Header().Set("Allow", allowedMethods)
			writeResponse(w, newProblemResponse(problem.NewInvalidRequest(http.StatusMethodNotAllowed, "this path takes only %s", allowedMethods)))
		})
	}
}

func (r *Request) parseKey() access.Key {
	return access.Key{OrganizationID: webhook.NormalizeIdentifier(r.PathValue("organization_id")), ID: webhook.NormalizeIdentifier(r.PathValue("id"))}
}

// toResponse returns response if err is nil, and otherwise a problem response for err.
func toResponse(response Response, err error) Response {
	if err == nil {
		return response
	}
	if apiProblem, ok := errors.AsType[*problem.Error](err); ok {
		return newProblemResponse(apiProblem)
	}
	return newProblemResponse(problem.NewInternalError(err))
}

func newProblemResponse(p *problem.Error) Response {
	header := http.Header{"Content-Type": {"application/problem+json"}}
	if p.Status == http.StatusUnauthorized {
		header.Set("WWW-Authenticate", "Bearer")
	}
	return Response{Status: p.Status, Header: header, Body: p}
}

func writeResponse(w http.ResponseWriter, response Response) {
	if response.Body == nil {
		w.WriteHeader(response.Status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	maps.Copy(w.Header(), response.Header.Clone())
	w.WriteHeader(response.Status)
	// Writing fails only if the client has disconnected.
	if stream, ok := response.Body.(Stream); ok {
		_ = stream.WriteJSON(w)
		return
	}
	_ = json.NewEncoder(w).Encode(response.Body)
}
