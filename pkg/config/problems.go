package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Position is a place in a file. Line is 0 where it is not known.
type Position struct {
	File string
	Line int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Problem is one fault in the input.
type Problem struct {
	At      Position
	Message string
}

// Problems is an error that lists every fault found, one on each line.
type Problems []Problem

func (p Problems) Error() string {
	lines := make([]string, len(p))
	for i, problem := range p {
		lines[i] = problem.Message
		if problem.At.File != "" {
			lines[i] = problem.At.String() + ": " + problem.Message
		}
	}
	return strings.Join(lines, "\n")
}

// Add appends a problem.
func (p *Problems) Add(at Position, format string, args ...any) {
	*p = append(*p, Problem{at, fmt.Sprintf(format, args...)})
}

// Err returns the problems in file order and without repeats, or nil if there are none.
func (p Problems) Err() error {
	if len(p) == 0 {
		return nil
	}
	slices.SortFunc(p, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.At.File, b.At.File), cmp.Compare(a.At.Line, b.At.Line), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(p)
}

// maxSuggestions is how many problems get one, since each costs a pass over all names.
const maxSuggestions = 100

// suggest offers the nearest of the known words, or else all of them if they are few.
func suggest(word string, known []string) string {
	letters := func(text string) []byte { return slices.Sorted(slices.Values([]byte(text))) }
	best, bestDistance := "", max(len(word)/3, 1)+1
	for _, candidate := range known {
		if gap := len(candidate) - len(word); gap > bestDistance || -gap > bestDistance {
			continue
		}
		distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate))
		if distance == 2 && slices.Equal(letters(word), letters(candidate)) { // two letters swapped are one slip
			distance = 1
		}
		if distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf("; did you mean %q?", best)
	case len(known) > 0 && len(known) <= 30:
		return "; choose from " + strings.Join(known, ", ")
	}
	return ""
}
