package rest

import (
	"crypto/sha256"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	webhooksv1 "github.com/moonitoring/terraform-provider-moonitoring/api/webhooks/v1"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/problem"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

// idempotencyStore stores the first response for each idempotency key.
type idempotencyStore struct {
	records sync.Map // Maps scopedKey to *idempotencyRecord.
}

type scopedKey struct{ token, key string }

type idempotencyRecord struct {
	requestHash [sha256.Size]byte
	response    atomic.Pointer[Response] // Nil while the original request is in progress.
}

// wrapIdempotentOperation wraps operation so that it runs at most once per token and Idempotency-Key.
func (k *idempotencyStore) wrapIdempotentOperation(operation Operation) Operation {
	return func(r *Request) (Response, error) {
		key, err := webhook.ParseID(strings.Trim(r.Header.Get(webhooksv1.CreateSubscriptionParameterIdempotencyKey), `"`))
		if err != nil {
			return Response{}, problem.NewInvalidRequest(http.StatusBadRequest, "send a new UUID in the header %s, and the same one with each retry", webhooksv1.CreateSubscriptionParameterIdempotencyKey)
		}
		recordKey := scopedKey{r.token, key}
		record := &idempotencyRecord{requestHash: sha256.Sum256(append([]byte(webhook.NormalizeIdentifier(r.URL.EscapedPath())+"\n"), r.body...))}
		if existingRecord, isLoaded := k.records.LoadOrStore(recordKey, record); isLoaded {
			return existingRecord.(*idempotencyRecord).replayResponse(record)
		}
		response := toResponse(operation(r))
		if response.Status >= http.StatusInternalServerError {
			k.records.Delete(recordKey)
		} else {
			record.response.Store(&response)
		}
		return response, nil
	}
}

func (record *idempotencyRecord) replayResponse(retryRecord *idempotencyRecord) (Response, error) {
	if record.requestHash != retryRecord.requestHash {
		return Response{}, problem.NewKeyReused()
	}
	if response := record.response.Load(); response != nil {
		return *response, nil
	}
	return Response{}, problem.NewRequestInProgress()
}
