package client_test

import (
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client"
	"github.com/moonitoring/terraform-provider-moonitoring/internal/webhook"
)

func TestRedactor_ReducesURLToHost(t *testing.T) {
	const address = "https://hooks.example.com/in/Pa7h%20SECRET?a=b&key=SECRET42"
	const redactedURL, redactedURLWithoutScheme = "https://hooks.example.com/[hidden]", "hooks.example.com/[hidden]"
	padding := strings.Repeat("x", 550) + " "
	synctest.Test(t, func(t *testing.T) {
		for text, expected := range map[string]string{
			"POST " + address + " failed":              "POST " + redactedURL + " failed",
			`Post "` + address + `": EOF`:              `Post "` + redactedURL + `": EOF`,
			"Cannot POST /in/Pa7h%20SECRET":            "Cannot POST " + redactedURLWithoutScheme,
			"no route (/in/Pa7h SECRET)":               "no route (" + redactedURLWithoutScheme + ")",
			"bad query a=b&key=SECRET42, sorry":        "bad query " + redactedURLWithoutScheme + ", sorry",
			"the key SECRET42 is wrong":                "the key " + redactedURLWithoutScheme + " is wrong",
			url.QueryEscape(address):                   redactedURL,
			html.EscapeString(address):                 redactedURL,
			strings.ReplaceAll(address, "/", `\/`):     redactedURL,
			padding + "/in/Pa7h%20SECRET?key=SECRET42": padding + redactedURLWithoutScheme,
			"was old.example.com/SECRET or /SECRET":    "was old.example.com/[hidden] or /[hidden]",
			"was https://old.example.com?SECRET":       "was https://old.example.com/[hidden]",
			"HTTP/1.1 503 in 3/5 tries and/or\nmore":   "HTTP/1.1 503 in 3/5 tries and/or more",
		} {
			row := withChanges(pushRow, jsonObject{"url": address, "paused_reason": text})
			api := newClientWithHandler(func(w http.ResponseWriter, r *http.Request) {
				switch {
				case r.Method != http.MethodGet:
					writeJSON(w, http.StatusUnprocessableEntity, jsonObject{"detail": text, "errors": []any{jsonObject{"pointer": "/url", "detail": text}}})
				case strings.HasSuffix(r.URL.Path, "/subscriptions"):
					writeJSON(w, http.StatusOK, newPage(row))
				default:
					writeJSON(w, http.StatusOK, row)
				}
			})
			_, createErr := api.CreateSubscription(t.Context(), subscriptionRef.OrganizationID, webhook.Settings{URL: address})
			listedSubscriptions, _ := client.CollectAll(api.ListSubscriptions(t.Context(), subscriptionRef.OrganizationID, client.SubscriptionFilter{}))
			_, verifyErr := api.VerifySubscription(t.Context(), subscriptionRef)
			subscription, _ := api.GetSubscription(t.Context(), subscriptionRef)
			if subscription.PausedReason != expected || listedSubscriptions[0].PausedReason != expected {
				t.Errorf("%q is read as %q and listed as %q", text, subscription.PausedReason, listedSubscriptions[0].PausedReason)
			}
			for _, err := range []error{createErr, verifyErr} {
				if apiErr, ok := errors.AsType[*client.APIError](err); !ok || !strings.HasSuffix(err.Error(), expected) || apiErr.Fields[0].Detail != expected {
					t.Errorf("%q: got %v", text, fmt.Sprintf("%+v", apiErr))
				}
			}
		}
	})
}
