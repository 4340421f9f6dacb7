package route

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
)

func TestRoundTrip_SendsForwardedHeaders(t *testing.T) {
	headers := make(chan http.Header, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { headers <- r.Header }))
	defer receiver.Close()
	table, err := New(map[string]string{"hooks.example.com": receiver.URL})
	if err != nil {
		t.Fatal(err)
	}
	defer table.Close()
	for host, port := range map[string]string{"hooks.example.com": "443", "hooks.example.com:8443": "8443"} {
		response, err := table.RoundTrip(httptest.NewRequestWithContext(t.Context(), http.MethodPost, "https://"+host+"/a", http.NoBody))
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		header := <-headers
		for suffix, expected := range map[string]string{"Proto": "https", "Host": host, "Port": port, "For": "127.0.0.1"} {
			if actual := header.Get("X-Forwarded-" + suffix); actual != expected {
				t.Errorf("%s: X-Forwarded-%s is %q, expected %q", host, suffix, actual, expected)
			}
		}
	}
}

func TestFindTarget_SelectsMostSpecificRoute(t *testing.T) {
	table, err := New(map[string]string{
		"*.Preview.Example.com":      "http://previews",
		"*.preview.example.com:8443": "http://previews-on-a-port",
		"*.eu.preview.example.com":   "http://eu",
		"main.preview.example.com":   "http://main",
	})
	if err != nil {
		t.Fatal(err)
	}
	for host, expected := range map[string]string{
		"pr-1.preview.example.com":      "previews",
		"a.pr-1.preview.example.com":    "previews",
		"pr-1.preview.example.com:9443": "previews",
		"pr-1.preview.example.com:8443": "previews-on-a-port",
		"pr-1.eu.preview.example.com":   "eu",
		"main.preview.example.com:8443": "main",
		"preview.example.com":           "",
		"pr-1.notpreview.example.com":   "",
	} {
		actual := ""
		if target := table.findTarget(&url.URL{Host: host}); target != nil {
			actual = target.Host
		}
		if actual != expected {
			t.Errorf("findTarget(%s) = %q, expected %q", host, actual, expected)
		}
	}
}
