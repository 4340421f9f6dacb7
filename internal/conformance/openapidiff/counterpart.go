package openapidiff

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

// minNameSimilarity is the minimum Jaccard index of two matching names. For example, url and target_url score 0.5.
const minNameSimilarity = 0.5

// synonyms holds groups of equivalent words in API identifiers, in singular form.
var synonyms = [][]string{
	{"verify", "verification", "validate", "challenge", "ping", "test"},
	{"verified", "validated"},
	{"disable", "pause", "deactivate", "suspend"},
	{"resume", "enable", "activate", "reactivate"},
	{"redeliver", "redelivery", "retry", "replay", "resend"},
	{"redelivered", "retried", "replayed", "resent"},
	{"failed", "failure", "dead"},
	{"subscription", "webhook", "hook"},
	{"url", "uri", "endpoint", "address"},
	{"item", "data", "result"},
	{"cursor", "token", "after"},
	{"limit", "size", "max"},
	{"kind", "type", "mode"},
	{"status", "state"},
	{"organization", "organisation", "org"},
	{"since", "from", "start"},
	{"until", "to", "before", "end"},
}

var wordPattern = regexp.MustCompile(`[A-Z]+[a-z0-9]*|[a-z0-9]+`)

// splitWords returns the distinct words of an identifier or a path, each replaced by its first synonym.
func splitWords(text string) []string {
	var words []string
	for _, word := range wordPattern.FindAllString(normalizePath(text), -1) {
		word = strings.ToLower(word)
		if !strings.HasSuffix(word, "ss") && !strings.HasSuffix(word, "us") {
			word = strings.TrimSuffix(word, "s")
		}
		if index := slices.IndexFunc(synonyms, func(group []string) bool { return slices.Contains(group, word) }); index >= 0 {
			word = synonyms[index][0]
		}
		// Ignore "at", the suffix of every timestamp field name.
		if word != "at" && !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	return words
}

// computeJaccardIndex returns the Jaccard index of two sets, from 0 to 1.
func computeJaccardIndex(a, b []string) float64 {
	sharedCount := 0
	for _, element := range a {
		if slices.Contains(b, element) {
			sharedCount++
		}
	}
	return float64(sharedCount) / float64(max(1, len(a)+len(b)-sharedCount))
}

func computeNameSimilarity(a, b string) float64 {
	return computeJaccardIndex(splitWords(a), splitWords(b))
}

// findBestCandidate returns the first candidate with the highest score, or the zero value if none reaches minScore.
func findBestCandidate[T any](candidates []T, minScore float64, computeScore func(T) float64) T {
	var bestCandidate T
	bestScore := 0.0
	for _, candidate := range candidates {
		if candidateScore := computeScore(candidate); candidateScore >= minScore && candidateScore > bestScore {
			bestCandidate, bestScore = candidate, candidateScore
		}
	}
	return bestCandidate
}

// findSimilarName returns the candidate with the highest similarity to name, or "" if none reaches minNameSimilarity.
func findSimilarName(name string, candidates []string) string {
	return findBestCandidate(candidates, minNameSimilarity, func(candidate string) float64 { return computeNameSimilarity(name, candidate) })
}

// pairEndpoints maps each endpoint in expected to the endpoint in actual with the same route, or else with the highest score.
// An expected endpoint without a match has no entry.
func pairEndpoints(expected, actual []*endpoint) map[*endpoint]*endpoint {
	const minScore = 1
	pairs, unpairedEndpoints := map[*endpoint]*endpoint{}, slices.Clone(actual)
	for _, e := range expected {
		if index := slices.IndexFunc(unpairedEndpoints, func(candidate *endpoint) bool { return candidate.matchesRoute(e) }); index >= 0 {
			pairs[e] = unpairedEndpoints[index]
			unpairedEndpoints = slices.Delete(unpairedEndpoints, index, index+1)
		}
	}
	for _, e := range expected {
		if pairs[e] != nil {
			continue
		}
		if bestCandidate := findBestCandidate(unpairedEndpoints, minScore, func(candidate *endpoint) float64 { return scoreEndpoint(e, candidate, pairs) }); bestCandidate != nil {
			pairs[e], unpairedEndpoints = bestCandidate, slices.DeleteFunc(unpairedEndpoints, func(candidate *endpoint) bool { return candidate == bestCandidate })
		}
	}
	return pairs
}

// scoreEndpoint returns the similarity score of candidate and expected. pairs holds the endpoints that are already paired.
func scoreEndpoint(expected, candidate *endpoint, pairs map[*endpoint]*endpoint) float64 {
	expectedPath, candidatePath := normalizePath(expected.path), normalizePath(candidate.path)
	isUpdate := func(e *endpoint) bool { return e.method == "PATCH" || e.method == "PUT" }
	hasSameMethod := expected.method == candidate.method || (isUpdate(expected) && isUpdate(candidate))
	if !hasSameMethod || strings.HasSuffix(expectedPath, "{}") != strings.HasSuffix(strings.TrimRight(candidatePath, "/"), "{}") {
		return 0
	}
	idSimilarity := computeNameSimilarity(expected.OperationID, candidate.OperationID)
	segmentSimilarity := computeNameSimilarity(findLastLiteralSegment(expectedPath), findLastLiteralSegment(candidatePath))
	score := idSimilarity + segmentSimilarity + 2*computeJaccardIndex(listResponseFields(expected), listResponseFields(candidate))
	// POST actions on one resource share a response schema, so only the path segment and the operation ID distinguish them.
	isAction := expected.method == "POST" && expected.RequestBody == nil
	if isAction && segmentSimilarity == 0 && idSimilarity < 1 {
		return 0
	}
	for pairedEndpoint, counterpart := range pairs {
		if strings.HasPrefix(expectedPath, normalizePath(pairedEndpoint.path)) && strings.HasPrefix(candidatePath, normalizePath(counterpart.path)) {
			return score + 1
		}
	}
	return score
}

func findLastLiteralSegment(normalizedPath string) string {
	return path.Base(strings.TrimRight(normalizedPath, "{}/"))
}

// listResponseFields returns the normalized field names of a successful response and of its list items.
func listResponseFields(e *endpoint) []string {
	names := map[string]bool{}
	addFieldNames := func(s schema) {
		for name := range s.properties {
			names[strings.Join(splitWords(name), "_")] = true
		}
	}
	body := mergeSchemas(e.findSuccessSchema())
	addFieldNames(body)
	for _, property := range body.properties {
		addFieldNames(mergeSchemas(mergeSchemas(property...).items...))
	}
	return slices.Collect(maps.Keys(names))
}

// findTokenURL returns the token URL of a document's client credentials flow, or "".
func findTokenURL(document *openapi3.T) string {
	if document.Components == nil {
		return ""
	}
	for _, name := range slices.Sorted(maps.Keys(document.Components.SecuritySchemes)) {
		if scheme := document.Components.SecuritySchemes[name]; scheme != nil && scheme.Value != nil && scheme.Value.Flows != nil && scheme.Value.Flows.ClientCredentials != nil {
			return scheme.Value.Flows.ClientCredentials.TokenURL
		}
	}
	return ""
}
