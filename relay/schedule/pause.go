package schedule

import (
	"context"
	"time"
)

// Pause waits for d, and reports false if ctx ends first. It is for a goroutine of its own:
// inside the engine, set an Alarm.
func Pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
