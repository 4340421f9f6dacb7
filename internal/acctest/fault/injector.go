// Package fault is HTTP middleware that injects API faults, for tests and the benchmark.
package fault

import (
	"net/http"
	"regexp"
	"slices"
	"sync"
)

// Patterns for the API's operations, matched against "METHOD /path".
const (
	AnyRequest              = `.`
	WriteRequest            = `^(POST|PATCH|DELETE) /webhooks/`
	TokenRequest            = `^POST /oauth/v1/token$`
	CatalogRequest          = `^GET .*/event-types$`
	CreateRequest           = `^POST .*/subscriptions$`
	ListRequest             = `^GET .*/subscriptions$`
	GetRequest              = `^GET .*/subscriptions/[^/]+$`
	PatchRequest            = `^PATCH `
	DeleteRequest           = `^DELETE `
	VerifyRequest           = `^POST .*/verify$`
	DisableRequest          = `^POST .*/disable$`
	ResumeRequest           = `^POST .*/resume$`
	IdentityRequest         = `^GET .*/delivery-identity$`
	FailedDeliveriesRequest = `^GET .*/failed-deliveries$`
	RedeliverRequest        = `^POST .*/redeliver$`
)

// Fault is middleware that handles a request in place of api. It may forward the request to api.
type Fault func(w http.ResponseWriter, r *http.Request, api http.Handler)

// Injector wraps an API handler, records its requests and injects faults.
type Injector struct {
	api          http.Handler
	mu           sync.Mutex
	rules        []*injectionRule
	requestLines []string
}

type injectionRule struct {
	pattern *regexp.Regexp
	// queuedFaults holds one fault per upcoming matching request. Once it is empty, persistentFault applies, if non-nil.
	queuedFaults    []Fault
	persistentFault Fault
}

// NewInjector returns an Injector with no faults.
func NewInjector(api http.Handler) *Injector { return &Injector{api: api} }

// InjectPersistentFault applies fault to every request that matches pattern. Faults nest, with the first added as the outermost.
func (in *Injector) InjectPersistentFault(pattern string, fault Fault) {
	in.addRule(&injectionRule{pattern: regexp.MustCompile(pattern), persistentFault: fault})
}

// QueueFaults applies faults in order to the next requests that match pattern, one fault per request.
func (in *Injector) QueueFaults(pattern string, faults ...Fault) {
	in.addRule(&injectionRule{pattern: regexp.MustCompile(pattern), queuedFaults: faults})
}

// InjectFaultAfter applies fault to every request that matches pattern, except the first skipCount.
func (in *Injector) InjectFaultAfter(skipCount int, pattern string, fault Fault) {
	in.addRule(&injectionRule{pattern: regexp.MustCompile(pattern), queuedFaults: slices.Repeat([]Fault{PassThrough}, skipCount), persistentFault: fault})
}

func (in *Injector) addRule(r *injectionRule) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.rules = append(in.rules, r)
}

// Reset clears all faults and recorded requests.
func (in *Injector) Reset() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.rules, in.requestLines = nil, nil
}

// CountRequests returns the number of requests since the last Reset that match pattern.
func (in *Injector) CountRequests(pattern string) int {
	matchesPattern := regexp.MustCompile(pattern).MatchString
	in.mu.Lock()
	defer in.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(in.requestLines), func(requestLine string) bool { return !matchesPattern(requestLine) }))
}

func (in *Injector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	handler := in.api
	for _, fault := range slices.Backward(in.selectFaults(r.Method + " " + r.URL.Path)) {
		innerHandler := handler
		handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fault(w, r, innerHandler) })
	}
	handler.ServeHTTP(w, r)
}

func (in *Injector) selectFaults(requestLine string) []Fault {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.requestLines = append(in.requestLines, requestLine)
	var faults []Fault
	for _, r := range in.rules {
		switch {
		case !r.pattern.MatchString(requestLine):
		case len(r.queuedFaults) > 0:
			faults, r.queuedFaults = append(faults, r.queuedFaults[0]), r.queuedFaults[1:]
		case r.persistentFault != nil:
			faults = append(faults, r.persistentFault)
		}
	}
	return faults
}
