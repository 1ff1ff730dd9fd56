package main

import (
	"bufio"
	"io"
	"log"
	"log/slog"
	"os"
	"regexp"
	"strings"
	"time"

	"golang.org/x/term"
	"k8s.io/klog/v2"

	"github.com/helm-sequence/helm-sequence/pkg/sequence"
)

type lineWriter func(string)

func (w lineWriter) Write(text []byte) (int, error) {
	w(strings.TrimSpace(string(text)))
	return len(text), nil
}

// Helm ends its warnings about merging with the value, which may be a secret.
var quotedValue = regexp.MustCompile(`(?s) \(.*\)$`)

// captureNoise turns what libraries and credential helpers would print into warnings and debug lines,
// since wrappers take any output on standard error for failure.
func captureNoise(runner *sequence.Runner) (restore func()) {
	quiet := slog.New(slog.NewTextHandler(lineWriter(runner.Debug), nil))
	slog.SetDefault(quiet)
	klog.SetSlogLogger(quiet)
	log.SetFlags(0)
	log.SetOutput(lineWriter(func(message string) {
		if _, warning, found := strings.Cut(message, "arning: "); found {
			runner.Warn("Helm: " + quotedValue.ReplaceAllString(warning, ""))
		} else {
			runner.Debug(quotedValue.ReplaceAllString(message, ""))
		}
	}))
	// On a terminal, a credential helper may need to ask something.
	original := os.Stderr
	reader, writer, err := os.Pipe()
	if err != nil || term.IsTerminal(int(original.Fd())) {
		return func() {}
	}
	os.Stderr = writer
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		for lines := bufio.NewScanner(reader); lines.Scan(); {
			runner.Warn(lines.Text())
		}
		_, _ = io.Copy(io.Discard, reader)
	}()
	return func() {
		os.Stderr = original
		_ = writer.Close()
		select {
		case <-drained:
		case <-time.After(100 * time.Millisecond): // a helper's child still has the pipe
		}
	}
}
