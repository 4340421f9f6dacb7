package transport

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
)

func TestProxy_SendsRejectedPasswordOnce(t *testing.T) {
	for status, expectedConnectCount := range map[int]int64{http.StatusProxyAuthRequired: 1, http.StatusForbidden: 1, http.StatusBadGateway: 20} {
		var connectCount atomic.Int64
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			connectCount.Add(1)
			w.WriteHeader(status)
		}))
		defer proxy.Close()
		address := &url.URL{Scheme: "http", User: url.UserPassword("me", "wrong"), Host: proxy.Listener.Addr().String()}
		sender := New(Config{MaxRetries: 1, BaseTransport: newNetworkTransport(http.ProxyURL(address))})
		var callers sync.WaitGroup
		for range 10 {
			callers.Go(func() {
				_, err := sender.SendRequest(t.Context(), Request{Method: http.MethodGet, URL: "https://127.0.0.1:1/"})
				if err == nil || errors.As(err, new(*ProxyError)) != (expectedConnectCount == 1) {
					t.Errorf("proxy status %d: got %v", status, err)
				}
			})
		}
		callers.Wait()
		if connectCount.Load() != expectedConnectCount {
			t.Errorf("proxy status %d: got %d CONNECT requests, expected %d", status, connectCount.Load(), expectedConnectCount)
		}
	}
}
