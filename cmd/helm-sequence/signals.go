package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/helm-sequence/helm-sequence/pkg/sequence"
)

// interruptible returns a context that ends on a signal, or when the helm that started us dies:
// Helm passes no signal on to a plugin. A second Ctrl-C ends the process at once.
func interruptible() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	// Once helm is gone its pipes may be too, and the releases must still be settled.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		<-signals
		cancel(sequence.ErrInterrupted)
		// CI runners and timeout(1) send the same signal to the process and to its group.
		for first := time.Now(); ; {
			if <-signals == os.Interrupt && time.Since(first) > time.Second {
				os.Exit(exitError)
			}
		}
	}()
	if parent := os.Getppid(); os.Getenv("HELM_PLUGIN_NAME") != "" {
		go func() {
			for os.Getppid() == parent {
				time.Sleep(100 * time.Millisecond)
			}
			cancel(sequence.ErrInterrupted)
		}()
	}
	return ctx
}
