package main

import (
	"os"
	"runtime/debug"
)

// A site keeps every core busy, so it trades memory for time. One release leaves a core free to collect garbage.
const (
	siteGC    = 200
	releaseGC = 40
)

func tuneGC(percent int) {
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(percent)
	}
}
