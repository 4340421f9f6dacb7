package openapidiff

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
)

// The names of the OpenAPI extensions that the description in api/webhooks/v1/openapi.yaml defines.
const (
	requiredExtension = "x-provider-required"
	unusedExtension   = "x-provider-unused"
	aliasesExtension  = "x-provider-aliases"
	typesExtension    = "x-provider-types"
)

// comparison collects differences. In its methods, expected comes from the contract, and actual from the compared document.
type comparison struct {
	differences []Difference
}

func (c *comparison) addDifference(severity Severity, subject, problem, counterpart string) {
	c.differences = append(c.differences, Difference{
		Severity: severity, Subject: transport.SanitizeText(subject), Problem: transport.SanitizeText(problem), Counterpart: transport.SanitizeText(counterpart),
	})
}

func compareDocuments(contract, document *openapi3.T) []Difference {
	var c comparison
	endpoints := listEndpoints(contract)
	pairs := pairEndpoints(endpoints, listEndpoints(document))
	tokenURL, err := url.Parse(findTokenURL(document))
	for _, expected := range endpoints {
		isRequired, subject := expected.Extensions[requiredExtension] == true, "operation "+expected.String()
		switch actual := pairs[expected]; {
		case actual != nil:
			if !actual.matchesRoute(expected) {
				c.addDifference(getSeverity(isRequired), subject, "is missing", actual.String())
			}
			c.compareParameters(expected, actual, isRequired)
			c.compareRequestBody(expected, actual, isRequired)
			c.compareResponses(expected, actual, isRequired)
		case expected.path != webhooksv1.CreateToken.Path || err != nil:
			c.addDifference(getSeverity(isRequired), subject, "is missing", "")
		case tokenURL.Path != expected.path:
			// A document usually declares the token endpoint in a security scheme, and not as an operation.
			c.addDifference(getSeverity(isRequired), subject, "is missing", tokenURL.Host+tokenURL.Path)
		}
	}
	return c.differences
}

func (c *comparison) compareParameters(expected, actual *endpoint, isOperationRequired bool) {
	describeParameter := func(p *openapi3.Parameter) string {
		return fmt.Sprintf("%s parameter %s of %s", p.In, p.Name, expected.OperationID)
	}
	var unmatchedParameters []*openapi3.Parameter
	for _, parameter := range actual.parameters {
		// The OpenAPI specification ignores parameters named Authorization, Accept or Content-Type.
		isReserved := slices.Contains([]string{"authorization", "accept", "content-type"}, strings.ToLower(parameter.Name))
		if !isReserved && findParameter(expected.parameters, parameter) == nil {
			unmatchedParameters = append(unmatchedParameters, parameter)
		}
	}
	for _, parameter := range expected.parameters {
		isRequired := isOperationRequired && parameter.Extensions[requiredExtension] == true
		actualParameter := findParameter(actual.parameters, parameter)
		if actualParameter == nil {
			var counterpart string
			computeSimilarity := func(candidate *openapi3.Parameter) float64 {
				return computeNameSimilarity(parameter.Name, candidate.Name)
			}
			if bestCandidate := findBestCandidate(unmatchedParameters, minNameSimilarity, computeSimilarity); bestCandidate != nil {
				counterpart = fmt.Sprintf("%s (in: %s)", bestCandidate.Name, bestCandidate.In)
			}
			c.addDifference(getSeverity(isRequired), describeParameter(parameter), "is missing", counterpart)
			continue
		}
		if actualParameter.Required && !parameter.Required {
			c.addDifference(getSeverity(isOperationRequired), describeParameter(parameter), "is mandatory, but the provider may omit it", "")
		}
		// The API may reject the whole request for an invalid value, even of an optional parameter.
		c.compareValue(location{subject: describeParameter(parameter), isRequired: isOperationRequired, isRequest: true}, parameter.Schema, mergeSchemas(actualParameter.Schema))
		if expectedMaximum := parameter.Schema.Value.Max; expectedMaximum != nil && actualParameter.Schema != nil && actualParameter.Schema.Value != nil && actualParameter.Schema.Value.Max != nil && *actualParameter.Schema.Value.Max < *expectedMaximum {
			c.addDifference(getSeverity(isOperationRequired), describeParameter(parameter), fmt.Sprintf("has the maximum %g, but the provider sends %g", *actualParameter.Schema.Value.Max, *expectedMaximum), "")
		}
	}
	for _, parameter := range unmatchedParameters {
		if parameter.Required {
			c.addDifference(getSeverity(isOperationRequired), describeParameter(parameter), "is mandatory, but the provider doesn't send it", "")
		}
	}
}

// findParameter returns the parameter with the location and name of target, or nil. Header names are case-insensitive.
func findParameter(parameters []*openapi3.Parameter, target *openapi3.Parameter) *openapi3.Parameter {
	for _, p := range parameters {
		if p.In == target.In && (p.Name == target.Name || (p.In == openapi3.ParameterInHeader && strings.EqualFold(p.Name, target.Name))) {
			return p
		}
	}
	return nil
}

func (c *comparison) compareRequestBody(expected, actual *endpoint, isRequired bool) {
	valueLocation := location{subject: "request body of " + expected.OperationID, isRequired: isRequired, isRequest: true}
	content := actual.getRequestContent()
	if expected.RequestBody == nil && len(content) > 0 && actual.RequestBody.Value.Required {
		c.addDifference(getSeverity(isRequired), valueLocation.subject, "is mandatory, but the provider sends none", "")
	}
	for mediaType, body := range expected.getRequestContent() {
		actualSchema := findSchema(content, mediaType)
		if actualSchema == nil {
			acceptedMediaTypes := slices.Sorted(maps.Keys(content))
			c.addDifference(getSeverity(isRequired), valueLocation.subject, "doesn't accept "+mediaType, strings.Join(acceptedMediaTypes, " or "))
			if actualSchema = findSchema(content, "application/json"); actualSchema == nil {
				continue
			}
		}
		c.compareValue(valueLocation, body.Schema, mergeSchemas(actualSchema))
	}
}

func (c *comparison) compareResponses(expected, actual *endpoint, isRequired bool) {
	if expected.OperationID == "getSubscription" && !slices.ContainsFunc(slices.Collect(maps.Keys(actual.findResponse("2").Headers)), isETag) {
		c.addDifference(SeverityOptional, "response header ETag of "+expected.OperationID, "is missing", "")
	}
	// Error schemas differ between operations, so compare only the schema of createSubscription, which is the most detailed.
	if problemSchema := actual.findProblemSchema(); expected.OperationID == "createSubscription" && problemSchema != nil {
		c.compareValue(location{subject: "error response of " + expected.OperationID}, expected.findProblemSchema(), mergeSchemas(problemSchema))
	}
	body := expected.findSuccessSchema()
	if body == nil || slices.Contains(toStrings(expected.Extensions[unusedExtension]), "response") {
		return
	}
	valueLocation := location{subject: "response of " + expected.OperationID, isRequired: isRequired}
	if actualSchema := actual.findSuccessSchema(); actualSchema != nil {
		c.compareValue(valueLocation, body, mergeSchemas(actualSchema))
		return
	}
	if actual.Responses.Value("204") != nil {
		c.addDifference(getSeverity(isRequired), valueLocation.subject, "has no body", "")
		return
	}
	c.addDifference(SeverityUnchecked, valueLocation.subject, "has no JSON schema in the document", "")
}

func isETag(headerName string) bool { return strings.EqualFold(headerName, "ETag") }
