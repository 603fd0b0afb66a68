package core

import "context"

type progressKey struct{}

// WithProgress lets a transport hear from a call that takes a while.
func WithProgress(ctx context.Context, notify func(message string)) context.Context {
	return context.WithValue(ctx, progressKey{}, notify)
}

// Progress tells the client that the call is alive, if it asked to know.
func Progress(ctx context.Context, message string) {
	if notify, ok := ctx.Value(progressKey{}).(func(string)); ok {
		notify(message)
	}
}
