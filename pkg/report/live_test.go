package report

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/helm-sequence/helm-sequence/pkg/event"
)

// waitingOn returns a printer on an 80x24 terminal, with no ticker, and these many releases under way.
func waitingOn(releases int, out *bytes.Buffer) *textPrinter {
	p := newTextPrinter(Options{Out: out, Err: out, Size: func() (int, int) { return 80, 24 }})
	started := startedWith(releases, time.Now())
	for i := range started.Releases {
		started.Releases[i].Name = fmt.Sprintf("a-release-with-a-long-name-%03d", i)
	}
	p.board = newBoard(started)
	for _, r := range started.Releases {
		p.board.progress(event.Event{ID: r.ID, Phase: event.Waiting, Message: "2/3 ready, Deployment/" + r.Name + ": 1 of 3 updated, 0 available", Time: time.Now()})
	}
	return p
}

func TestACrowdedDisplayLeavesRowsFreeAndShowsTheCounts(t *testing.T) {
	var out bytes.Buffer
	waitingOn(20, &out).draw(time.Now())
	require.Equal(t, 24-freeRows, strings.Count(out.String(), "\n"))
	require.Regexp(t, `….*long-name-000 .* 2/3 ready, 1 of 3 updated, 0 available`, out.String())
}

func TestAnInterruptionEndsTheLiveDisplay(t *testing.T) {
	for name, next := range map[string]func(*textPrinter){
		"redraw": func(p *textPrinter) { p.refresh(time.Now()) },
		"event":  func(p *textPrinter) { p.event(event.Event{Type: event.Debug}) },
		"report": func(p *textPrinter) { require.NoError(t, p.finish(event.Report{})) },
	} {
		var out bytes.Buffer
		p, interrupted := waitingOn(2, &out), make(chan struct{})
		p.Interrupted = interrupted
		p.refresh(time.Now())
		out.Reset()
		close(interrupted)
		next(p)
		p.refresh(time.Now())
		require.True(t, strings.HasPrefix(out.String(), "\n! interrupted; settling"), name)
		require.Equal(t, 1, strings.Count(out.String(), "interrupted"), name)
		require.False(t, strings.ContainsAny(out.String(), "\x1b\r"), name)
	}
}
