package acctest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

// ResponseFunc writes a Receiver's HTTP response. The challenge parameter is empty for an event delivery.
type ResponseFunc func(w http.ResponseWriter, r *http.Request, challenge string)

// RespondWithSuccess echoes challenges and accepts deliveries with status 200.
func RespondWithSuccess(w http.ResponseWriter, _ *http.Request, challenge string) {
	_, _ = io.WriteString(w, challenge)
}

// RespondWithStatus responds to every request with statusCode.
func RespondWithStatus(statusCode int) ResponseFunc {
	return func(w http.ResponseWriter, _ *http.Request, _ string) { w.WriteHeader(statusCode) }
}

// RespondWithText responds to every request with status 200 and body.
func RespondWithText(body string) ResponseFunc {
	return func(w http.ResponseWriter, _ *http.Request, _ string) { _, _ = io.WriteString(w, body) }
}

// Receiver is a webhook receiver whose responses a test scripts.
type Receiver struct {
	server *httptest.Server

	mu            sync.Mutex
	writeResponse ResponseFunc
	audiences     []string
	eventIDs      []string
	// requestPaths holds the request path of each delivery, at the same index as in eventIDs.
	requestPaths []string
}

func newReceiver(t testing.TB) *Receiver {
	r := &Receiver{writeResponse: RespondWithSuccess}
	r.server = httptest.NewServer(r)
	t.Cleanup(r.server.Close)
	return r
}

// SetResponse sets the ResponseFunc for subsequent requests.
func (r *Receiver) SetResponse(writeResponse ResponseFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.writeResponse = writeResponse
}

// ListChallengeAudiences returns the JWT audience of each challenge request received.
func (r *Receiver) ListChallengeAudiences() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.audiences)
}

// HasAcceptedEvent reports whether the receiver has accepted eventID in a request to path.
func (r *Receiver) HasAcceptedEvent(path, eventID string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, id := range r.eventIDs {
		if id == eventID && r.requestPaths[i] == path {
			return true
		}
	}
	return false
}

func (r *Receiver) listAcceptedIDs() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.eventIDs)
}

func (r *Receiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	var body struct {
		Data    struct{ Challenge string }
		Message struct{ Data []byte }
	}
	rawBody, _ := io.ReadAll(req.Body)
	_ = json.Unmarshal(rawBody, &body)
	r.mu.Lock()
	writeResponse := r.writeResponse
	if body.Data.Challenge != "" {
		r.audiences = append(r.audiences, parseAudience(req))
	}
	r.mu.Unlock()

	response := httptest.NewRecorder()
	writeResponse(response, req, body.Data.Challenge)
	if body.Message.Data != nil && response.Code == http.StatusOK {
		r.mu.Lock()
		r.eventIDs, r.requestPaths = append(r.eventIDs, parseEventID(body.Message.Data)), append(r.requestPaths, req.URL.Path)
		r.mu.Unlock()
	}
	w.WriteHeader(response.Code)
	_, _ = w.Write(response.Body.Bytes())
}

func parseAudience(req *http.Request) string {
	var claims jwt.Claims
	if token, err := jwt.ParseSigned(strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer "), []jose.SignatureAlgorithm{jose.RS256}); err == nil {
		_ = token.UnsafeClaimsWithoutVerification(&claims)
	}
	return strings.Join(claims.Audience, " ")
}

func parseEventID(cloudEvent []byte) string {
	var event struct{ ID string }
	_ = json.Unmarshal(cloudEvent, &event)
	return event.ID
}
