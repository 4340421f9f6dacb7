package fault

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"time"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
)

// PassThrough forwards the request to api unmodified.
func PassThrough(w http.ResponseWriter, r *http.Request, api http.Handler) { api.ServeHTTP(w, r) }

// DropConnection closes the connection without forwarding the request to the API.
func DropConnection(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

// InjectAfterCommit forwards the request to the API, discards the response and applies a fault.
func InjectAfterCommit(fault Fault) Fault {
	return func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		recordResponse(api, r)
		fault(w, r, api)
	}
}

// RunHookBefore calls runHook and then applies fault.
func RunHookBefore(runHook func(), fault Fault) Fault {
	return func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		runHook()
		fault(w, r, api)
	}
}

// DelayRequest returns a Fault that sleeps for delay before it forwards each request.
func DelayRequest(delay time.Duration) Fault {
	return RunHookBefore(func() { time.Sleep(delay) }, PassThrough)
}

// StallRequest blocks without responding until the request's context is cancelled.
func StallRequest(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
	// net/http detects a closed connection only after the request body has been read.
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

// RespondWithProblem responds with an RFC 9457 problem for status and code. The detail echoes the Authorization header, to test
// redaction.
func RespondWithProblem(status int, code webhooksv1.ProblemCode) Fault {
	return func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		RespondWithCustomProblem(webhooksv1.Problem{Type: "/problems/" + string(code), Status: status, Detail: "injected for " + r.Header.Get("Authorization")})(w, r, api)
	}
}

// DenyOrganization responds with a 403 whose detail states that the caller has no access to organizationID.
func DenyOrganization(organizationID string) Fault {
	return RespondWithCustomProblem(webhooksv1.Problem{Status: http.StatusForbidden, Title: "Forbidden", Detail: "the caller has no access to Organization " + organizationID})
}

// RespondWithCustomProblem responds with problem as application/problem+json, with the status problem.Status.
func RespondWithCustomProblem(problem webhooksv1.Problem) Fault {
	body, _ := json.Marshal(problem)
	return RespondWithBody(problem.Status, "application/problem+json", string(body))
}

// RespondWithBody responds to every request with status, contentType and body.
func RespondWithBody(status int, contentType, body string) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// RespondWithGatewayPage simulates a proxy: it responds with status and an HTML page that echoes the request headers.
func RespondWithGatewayPage(status int) Fault {
	return func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		RespondWithBody(status, "text/html", fmt.Sprintf("<html><h1>%d</h1><pre>%v</pre></html>", status, r.Header))(w, r, api)
	}
}

// AddResponseHeader sets the response header name to value, and then applies fault.
func AddResponseHeader(name, value string, fault Fault) Fault {
	return func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		w.Header().Set(name, value)
		fault(w, r, api)
	}
}

// RespondWithRetryAfter rejects the request with a Retry-After header in seconds.
func RespondWithRetryAfter(status int, retryDelay time.Duration) Fault {
	return AddResponseHeader("Retry-After", strconv.Itoa(int(retryDelay.Seconds())), RespondWithProblem(status, webhooksv1.ProblemCodeRateLimited))
}

// RespondWithRetryDate rejects the request with a Retry-After header as an HTTP date.
func RespondWithRetryDate(status int, retryDelay time.Duration) Fault {
	return func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		AddResponseHeader("Retry-After", time.Now().Add(retryDelay).UTC().Format(http.TimeFormat), RespondWithGatewayPage(status))(w, r, api)
	}
}

// RedirectRequest responds with a 307 redirect to the request's path under baseURL.
func RedirectRequest(baseURL string) Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, baseURL+r.URL.Path, http.StatusTemporaryRedirect)
	}
}

// TruncateResponse sends half of the API's response and closes the connection.
func TruncateResponse(w http.ResponseWriter, r *http.Request, api http.Handler) {
	response := recordResponse(api, r)
	w.Header().Set("Content-Length", strconv.Itoa(response.Body.Len()))
	writeResponse(w, response, response.Body.Bytes()[:response.Body.Len()/2])
	_ = http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler)
}

// RespondWithOversizedBody streams a body of sizeMiB mebibytes, without Content-Length.
func RespondWithOversizedBody(sizeMiB int) Fault {
	chunk := bytes.Repeat([]byte(" "), 1<<20)
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "application/json")
		for range sizeMiB {
			if _, err := w.Write(chunk); err != nil {
				return
			}
		}
	}
}

// FailRandomRequests fails each request with probability failureRate. Half of the failures occur after the API has committed the
// request.
func FailRandomRequests(seed uint64, failureRate float64) Fault {
	faults := []Fault{
		DropConnection, RespondWithGatewayPage(http.StatusBadGateway), RespondWithRetryAfter(http.StatusTooManyRequests, 0), RespondWithProblem(http.StatusServiceUnavailable, "unavailable"),
		InjectAfterCommit(DropConnection), InjectAfterCommit(RespondWithGatewayPage(http.StatusGatewayTimeout)), InjectAfterCommit(RespondWithProblem(http.StatusInternalServerError, "internal")), TruncateResponse,
	}
	var mu sync.Mutex
	randomGenerator := rand.New(rand.NewPCG(seed, 0))
	return func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		fault := Fault(PassThrough)
		mu.Lock()
		if randomGenerator.Float64() < failureRate {
			fault = faults[randomGenerator.IntN(len(faults))]
		}
		mu.Unlock()
		fault(w, r, api)
	}
}

func recordResponse(api http.Handler, r *http.Request) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	api.ServeHTTP(response, r)
	response.Header().Del("Content-Length")
	return response
}

func writeResponse(w http.ResponseWriter, response *httptest.ResponseRecorder, body []byte) {
	maps.Copy(w.Header(), response.Header())
	w.WriteHeader(response.Code)
	_, _ = w.Write(body)
}
