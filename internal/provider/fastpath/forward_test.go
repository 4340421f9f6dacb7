package fastpath

import (
	"context"
	"runtime"
	"testing"
	"weak"
)

type loggerKey struct{}

type logger struct{ name string }

func TestForward_ReleasesContextValues(t *testing.T) {
	s := &Server{}
	s.configureContext.Store(new(context.WithValue(t.Context(), loggerKey{}, &logger{"configure"})))
	callLogger := &logger{"call"}
	weakCallLogger := weak.Make(callLogger)
	ctx, cancel := context.WithCancel(context.WithValue(t.Context(), loggerKey{}, callLogger))

	retainedContext, _ := forwardToFramework(ctx, s, func(ctx context.Context, cancel context.CancelFunc) (context.Context, error) {
		if actual := ctx.Value(loggerKey{}).(*logger).name; actual != "call" || ctx.Err() != nil {
			t.Errorf("during the call: logger name = %q, ctx.Err() = %v, expected \"call\" and nil", actual, ctx.Err())
		}
		cancel()
		<-ctx.Done()
		return ctx, nil
	}, cancel)

	runtime.GC()
	if weakCallLogger.Value() != nil {
		t.Error("the call's logger is still reachable")
	}
	if actual := retainedContext.Value(loggerKey{}).(*logger).name; actual != "configure" {
		t.Errorf("after the call: logger name = %q, expected \"configure\"", actual)
	}
}
