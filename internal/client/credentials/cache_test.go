package credentials

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/sync/errgroup"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/client/transport"
)

func newTransport(maxRetries int) *transport.Transport {
	return transport.New(transport.Config{MaxRetries: maxRetries})
}

// setTokenFile writes the file at path, or removes it if content is "missing".
func setTokenFile(t *testing.T, path, content string) {
	t.Helper()
	err := os.RemoveAll(path)
	if content != "missing" {
		err = errors.Join(err, os.WriteFile(path, []byte(content), 0o600))
	}
	if err != nil {
		t.Error(err)
	}
}

func TestCache_RetriesTransientErrors(t *testing.T) {
	const permanentOutage, maxBackoff = 24 * time.Hour, 15 * time.Second
	for name, test := range map[string]struct {
		// isRenewal means that the source has returned the token "old", which the API then rejected.
		isRenewal bool
		// The token file contains content for outageDuration, and then the token "new".
		content        string
		outageDuration time.Duration
		maxRetries     int
		expected       string
		maxDuration    time.Duration
	}{
		"empty at first use":       {false, "", 3 * time.Second, transport.UnlimitedRetries, "new", 10 * time.Second},
		"missing at first use":     {false, "missing", 3 * time.Second, transport.UnlimitedRetries, "new", 10 * time.Second},
		"always missing":           {false, "missing", permanentOutage, transport.UnlimitedRetries, "the access token", misconfigurationTimeout + maxBackoff},
		"empty for four minutes":   {true, "", 4 * time.Minute, transport.UnlimitedRetries, "new", 5 * time.Minute},
		"missing for four minutes": {true, "missing", 4 * time.Minute, transport.UnlimitedRetries, "new", 5 * time.Minute},
		"empty until the timeout":  {true, "", permanentOutage, transport.UnlimitedRetries, "the token is empty", 5*time.Minute + maxBackoff},
		"rotated late":             {true, "old", 3 * time.Second, transport.UnlimitedRetries, "new", 10 * time.Second},
		"never rotated":            {true, "old", permanentOutage, transport.UnlimitedRetries, "rejected token again", misconfigurationTimeout + maxBackoff},
		"invalid":                  {true, `"new"`, permanentOutage, transport.UnlimitedRetries, "bare token", 0},
		"max_retries = 0":          {true, "", time.Second, 0, "the token is empty", 0},
	} {
		for kind, newSource := range map[string]func(string) Source{"file": NewFileSource, "command": func(path string) Source { return NewCommandSource([]string{"cat", path}) }} {
			t.Run(kind+"/"+name, func(t *testing.T) {
				path := filepath.Join(t.TempDir(), "token")
				synctest.Test(t, func(t *testing.T) {
					fetchCount, rejectedToken := 0, ""
					cache := NewCache(SourceFunc(func(ctx context.Context) (*oauth2.Token, error) {
						fetchCount++
						return newSource(path).GetToken(ctx)
					}), newTransport(test.maxRetries))
					if test.isRenewal {
						setTokenFile(t, path, "old")
						rejectedToken, _ = cache.GetToken(t.Context(), "")
					}
					setTokenFile(t, path, test.content)
					defer time.AfterFunc(test.outageDuration, func() { setTokenFile(t, path, "new") }).Stop()

					startedAt := time.Now()
					var workers errgroup.Group
					workers.SetLimit(10)
					for range 1000 {
						workers.Go(func() error {
							ctx, cancel := transport.WithTimeout(t.Context(), transport.DefaultTimeout)
							defer cancel()
							token, err := cache.GetToken(ctx, rejectedToken)
							if token != test.expected && (err == nil || test.expected == "new" || !strings.Contains(err.Error(), test.expected)) {
								return fmt.Errorf("got %q and %w, expected %q", token, err, test.expected)
							}
							return nil
						})
					}
					if err := workers.Wait(); err != nil || time.Since(startedAt) > test.maxDuration || fetchCount > 50 {
						t.Errorf("%v after %s and %d fetches", err, time.Since(startedAt), fetchCount)
					}
				})
			})
		}
	}
}

func TestCache_DoesNotRetryRejectedStaticToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		startedAt := time.Now()
		if _, err := NewCache(NewStaticSource("old"), newTransport(transport.UnlimitedRetries)).GetToken(t.Context(), "old"); !errors.Is(err, ErrTokenUnchanged) || time.Since(startedAt) > 0 {
			t.Errorf("got %v after %s", err, time.Since(startedAt))
		}
	})
}
