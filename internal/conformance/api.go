package conformance

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/credentials"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/config"
)

const (
	maxTokenResponseBytes = 1 << 20
	// defaultMaxRetries replaces transport.UnlimitedRetries, so that a persistent 5xx status fails a check instead of timing out.
	defaultMaxRetries = 3
)

// request is an arbitrary request for an operation, including an invalid one that client.Client never sends.
type request struct {
	operation webhooksv1.Operation
	// organizationID and id are the path parameters. An empty organizationID defaults to rawAPI.organizationID.
	organizationID, id string
	query              url.Values
	// header overrides the client's default headers. An empty value removes a header.
	header map[string]string
	body   []byte
}

// response is the undecoded response to a request's last attempt.
type response struct {
	client.RawResponse
	request request
	// problem is the decoded RFC 9457 error body with a redacted Detail, or the zero value for any other body.
	problem webhooksv1.Problem
}

func (r response) isSuccess() bool { return r.Status/100 == 2 }

func (r response) getProblemCode() webhooksv1.ProblemCode {
	return webhooksv1.ProblemCode(path.Base(r.problem.Type))
}

// formatSummary formats the operation, the HTTP status and problem.Detail as one line.
func (r response) formatSummary() string {
	return strings.TrimSuffix(r.request.operation.String()+" returned "+transport.FormatStatus(r.Status)+": "+r.problem.Detail, ": ")
}

// rawAPI sends requests with the client's tokens, retries and limits. It isn't safe for concurrent use.
type rawAPI struct {
	client         *client.Client
	organizationID string
	baseTransport  http.RoundTripper
	// receiverURL and secrets are sensitive, and must be redacted from all output.
	receiverURL string
	secrets     []string
	// tokenResponse is the last body from the contract's token endpoint, or nil if the credentials don't use it.
	tokenResponse   []byte
	requestedScopes []string
}

func newRawAPI(settings config.Settings, receiverURL string) *rawAPI {
	api := &rawAPI{baseTransport: transport.NewNetworkTransport(), organizationID: settings.OrganizationID, receiverURL: receiverURL}
	if oauthClient, ok := settings.Client.Credentials.(*credentials.OAuthClient); ok {
		api.secrets = []string{oauthClient.Secret, url.QueryEscape(oauthClient.Secret)}
	}
	if settings.Client.MaxRetries == transport.UnlimitedRetries {
		settings.Client.MaxRetries = defaultMaxRetries
	}
	settings.Client.Transport = api
	api.client = client.New(settings.Client)
	return api
}

// sendRequest returns an error only if no complete response arrived.
func (api *rawAPI) sendRequest(ctx context.Context, req request) (response, error) {
	header := http.Header{}
	for name, value := range req.header {
		header.Set(name, value)
	}
	operationRequest := req.operation.NewRequest(cmp.Or(req.organizationID, api.organizationID), req.id)
	rawResponse, err := api.client.SendRawRequest(ctx, client.RawRequest{Request: operationRequest, Query: req.query, Header: header, Body: req.body})
	r := response{RawResponse: rawResponse, request: req}
	if !r.isSuccess() {
		_ = json.Unmarshal(rawResponse.Body, &r.problem) // A body that isn't a problem leaves r.problem empty.
		redactor := transport.Redactor{Secrets: api.secrets, RedactUnknownURLs: transport.StripPartialURLs}
		r.problem.Detail = redactor.WithURLs("", api.receiverURL).RedactFragment(r.problem.Detail)
	}
	return r, err
}

// RoundTrip records each credential for redaction, and the exchange with the token endpoint.
func (api *rawAPI) RoundTrip(outgoingRequest *http.Request) (*http.Response, error) {
	scheme, secret, _ := strings.Cut(outgoingRequest.Header.Get("Authorization"), " ")
	if !slices.Contains(api.secrets, secret) {
		api.secrets = append(api.secrets, secret)
	}
	// Clear GetBody, or net/http would automatically resend a create request when a reused connection fails.
	outgoingRequest = outgoingRequest.Clone(outgoingRequest.Context())
	outgoingRequest.GetBody = nil
	if scheme == "Basic" && outgoingRequest.URL.String() == api.client.GetEndpoint()+webhooksv1.CreateToken.Path {
		return api.recordTokenExchange(outgoingRequest)
	}
	return api.baseTransport.RoundTrip(outgoingRequest)
}

func (api *rawAPI) recordTokenExchange(outgoingRequest *http.Request) (*http.Response, error) {
	encodedForm, err := io.ReadAll(outgoingRequest.Body)
	if err != nil {
		return nil, err
	}
	outgoingRequest.Body = io.NopCloser(bytes.NewReader(encodedForm))
	form, _ := url.ParseQuery(string(encodedForm)) // The client encoded the form, so parsing can't fail.
	api.requestedScopes = strings.Fields(form.Get("scope"))
	incomingResponse, err := api.baseTransport.RoundTrip(outgoingRequest)
	if err != nil {
		return nil, err
	}
	responseBody := incomingResponse.Body
	defer responseBody.Close()
	if api.tokenResponse, err = io.ReadAll(io.LimitReader(responseBody, maxTokenResponseBytes)); err != nil {
		return nil, err
	}
	incomingResponse.Body = io.NopCloser(bytes.NewReader(api.tokenResponse))
	return incomingResponse, nil
}

// redactSecrets sanitizes server-supplied text for output, and removes every value in api.secrets.
func (api *rawAPI) redactSecrets(text string) string {
	return transport.SanitizeText(text, api.secrets...)
}
