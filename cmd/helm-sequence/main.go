// Command helm-sequence is the Helm plugin: flags, wiring and exit codes.
package main

import (
	"os"
	"runtime/debug"
)

const (
	exitOK      = 0
	exitError   = 1
	exitChanged = 2
)

func main() {
	// A crash would otherwise exit with 2, which means "changed".
	debug.SetTraceback("crash")
	os.Exit(newApp().execute(interruptible(), os.Args[1:]))
}
