package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var proportionalSize = regexp.MustCompile(`(?m)^Pss: +(\d+) kB`)

// footprint runs a command and returns the most memory that it and its children held at once, with shared
// pages counted once. Sampling takes time, so this is a run of its own. It gives 0 where there is no /proc.
func footprint(argv command) (peakBytes int64) {
	process := exec.Command(argv[0], argv[1:]...)
	check(process.Start())
	ended := make(chan error)
	go func() { ended <- process.Wait() }()
	for {
		select {
		case err := <-ended:
			check(err)
			return peakBytes
		case <-time.After(5 * time.Millisecond):
			peakBytes = max(peakBytes, treeBytes(strconv.Itoa(process.Process.Pid)))
		}
	}
}

func treeBytes(pid string) (total int64) {
	usage, _ := os.ReadFile(fmt.Sprintf("/proc/%s/smaps_rollup", pid))
	if match := proportionalSize.FindSubmatch(usage); match != nil {
		kilobytes, _ := strconv.ParseInt(string(match[1]), 10, 64)
		total = kilobytes << 10
	}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%s/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for _, child := range strings.Fields(string(children)) {
			total += treeBytes(child)
		}
	}
	return total
}
