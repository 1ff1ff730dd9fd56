package diff

import (
	"slices"
	"sort"
	"strings"

	"github.com/aryann/difflib"
)

// Line is one line of a text's difference. Number counts from 1, in the old text for a removed
// line and in the new text otherwise.
type Line struct {
	Op     Op     `json:"op"`
	Number int    `json:"number"`
	Text   string `json:"text"`
}

const (
	contextLines = 2
	// window bounds what difflib is given, since it is quadratic in time and memory.
	window = 128
	// anchorRounds bounds how often a stretch is searched for lines that are unique within it.
	anchorRounds = 4
)

// Texts returns the lines that differ, with a little context.
func Texts(before, after string) []Line {
	split := func(text string) []string {
		if text == "" {
			return nil
		}
		return strings.Split(text, "\n")
	}
	if (before == "" || strings.HasSuffix(before, "\n")) && (after == "" || strings.HasSuffix(after, "\n")) && before != "\n" && after != "\n" {
		before, after = strings.TrimSuffix(before, "\n"), strings.TrimSuffix(after, "\n")
	}
	all := align(split(before), split(after))
	shown, through := all[:0], -1
	for i, line := range all {
		if line.Op != Keep {
			through = i + contextLines
		}
		if i <= through || slices.ContainsFunc(all[i:min(len(all), i+contextLines+1)], func(l Line) bool { return l.Op != Keep }) {
			shown = append(shown, line)
		}
	}
	if len(shown) < len(all)/2 { // lets go of the rest
		return slices.Clone(shown)
	}
	return shown
}

// align returns every line of both sides, in order, as kept, removed or added.
func align(before, after []string) []Line {
	a := aligner{lines: make([]Line, 0, len(before)+len(after))}
	a.stretch(before, after, anchorRounds)
	return a.lines
}

type aligner struct {
	lines         []Line
	before, after int
}

func (a *aligner) emit(op Op, texts ...string) {
	for _, text := range texts {
		if op != Add {
			a.before++
		}
		number := a.before
		if op != Remove {
			a.after++
			number = a.after
		}
		a.lines = append(a.lines, Line{op, number, text})
	}
}

func (a *aligner) stretch(before, after []string, rounds int) {
	for len(before) > 0 && len(after) > 0 && before[0] == after[0] {
		a.emit(Keep, before[0])
		before, after = before[1:], after[1:]
	}
	shared := 0
	for shared < min(len(before), len(after)) && before[len(before)-1-shared] == after[len(after)-1-shared] {
		shared++
	}
	defer a.emit(Keep, after[len(after)-shared:]...)
	before, after = before[:len(before)-shared], after[:len(after)-shared]

	var anchors [][2]int
	related := len(before)*len(after) > 0
	if related && max(len(before), len(after)) > window && rounds > 0 {
		anchors, related = uniqueMatches(before, after)
	}
	switch {
	case !related || len(before) == 1 && len(after) == 1:
		a.emit(Remove, before...)
		a.emit(Add, after...)
	case len(anchors) == 0:
		a.windows(before, after)
	default:
		from := [2]int{}
		for _, anchor := range anchors {
			a.stretch(before[from[0]:anchor[0]], after[from[1]:anchor[1]], rounds-1)
			a.emit(Keep, after[anchor[1]])
			from = [2]int{anchor[0] + 1, anchor[1] + 1}
		}
		a.stretch(before[from[0]:], after[from[1]:], rounds-1)
	}
}

var difflibOps = map[difflib.DeltaType]Op{difflib.Common: Keep, difflib.LeftOnly: Remove, difflib.RightOnly: Add}

func (a *aligner) windows(before, after []string) {
	for len(before)+len(after) > 0 {
		i, j := min(window, len(before)), min(window, len(after))
		for _, record := range difflib.Diff(before[:i], after[:j]) {
			a.emit(difflibOps[record.Delta], record.Payload)
		}
		before, after = before[i:], after[j:]
	}
}

// uniqueMatches pairs the lines that occur once on each side and keep their order,
// and tells whether the sides share any line at all.
func uniqueMatches(before, after []string) (anchors [][2]int, related bool) {
	type tally struct{ before, after, place int }
	tallies := make(map[string]tally, len(before))
	for i, text := range before {
		tallies[text] = tally{before: tallies[text].before + 1, place: i}
	}
	for _, text := range after {
		if t, shared := tallies[text]; shared {
			t.after++
			tallies[text], related = t, true
		}
	}
	var pairs [][2]int
	for j, text := range after {
		if t := tallies[text]; t.before == 1 && t.after == 1 {
			pairs = append(pairs, [2]int{t.place, j})
		}
	}
	return inOrder(pairs), related
}

// inOrder returns the longest run of pairs whose first members increase.
func inOrder(pairs [][2]int) [][2]int {
	var tails []int
	previous := make([]int, len(pairs))
	for i, pair := range pairs {
		length := sort.Search(len(tails), func(k int) bool { return pairs[tails[k]][0] > pair[0] })
		if length > 0 {
			previous[i] = tails[length-1]
		}
		if length == len(tails) {
			tails = append(tails, i)
		}
		tails[length] = i
	}
	run := make([][2]int, len(tails))
	for k := len(tails) - 1; k >= 0; k-- {
		run[k] = pairs[tails[k]]
		if k > 0 {
			tails[k-1] = previous[tails[k]]
		}
	}
	return run
}
