package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/dustin/go-humanize/english"

	"github.com/helm-sequence/helm-sequence/pkg/diff"
)

const (
	foldFrom = 3
	maxValue = 100
	maxBody  = 40
)

var (
	marks = map[diff.Op]string{diff.Add: "+ ", diff.Remove: "- ", diff.Modify: "~ ", diff.Move: "~ ", diff.Keep: "  "}
	tones = map[diff.Op]tone{diff.Add: added, diff.Remove: removed, diff.Modify: modified, diff.Move: modified, diff.Keep: faint}
)

// changeWriter lays out a release's changes.
type changeWriter struct {
	full bool
	// install leaves out the content of added objects, unless full is set.
	install bool
	lines   []line
}

func (w *changeWriter) write(changes []diff.Change) []line {
	for _, section := range []diff.Section{diff.Values, diff.Defaults, diff.Templates, diff.Files, diff.Rendered, diff.Live} {
		own := slices.DeleteFunc(slices.Clone(changes), func(c diff.Change) bool { return c.Section != section })
		if len(own) == 0 {
			continue
		}
		w.lines = append(w.lines, line{2, plain, string(section)})
		if section == diff.Rendered || section == diff.Live {
			w.objects(own)
			continue
		}
		for _, change := range own {
			w.change(4, marks[change.Op], cmp.Or(change.Path, change.Subject), change)
		}
	}
	return w.lines
}

// foldKey is the same for changes that can share a line. One that will be rejected never does.
func foldKey(c diff.Change) string {
	if c.Path == "" || c.Effect == diff.Immutable || len(c.Lines) > 0 || c.Hidden {
		return ""
	}
	c.Subject, c.Effect, c.Pods, c.Hook = "", "", 0, false
	key, _ := json.Marshal(c)
	return string(key)
}

func (w *changeWriter) objects(changes []diff.Change) {
	repeats := map[string]int{}
	for _, change := range changes {
		repeats[foldKey(change)]++
	}
	folded := func(c diff.Change) bool { return foldKey(c) != "" && repeats[foldKey(c)] >= foldFrom }
	for rest := changes; len(rest) > 0; {
		end := slices.IndexFunc(rest, func(c diff.Change) bool { return c.Subject != rest[0].Subject || c.Hook != rest[0].Hook })
		if end < 0 {
			end = len(rest)
		}
		w.object(rest[:end], slices.DeleteFunc(slices.Clone(rest[:end]), folded))
		rest = rest[end:]
	}
	for _, change := range changes {
		if key := foldKey(change); folded(change) {
			w.change(4, marks[change.Op], fmt.Sprintf("%d objects: %s", repeats[key], change.Path), change)
			delete(repeats, key)
		}
	}
}

var effectNotes = map[diff.Effect]string{
	diff.Deletes: "deleted", diff.Kept: "kept in the cluster", diff.Immutable: "will be rejected",
	diff.NotApplied: "in crds/, not applied", diff.RestartsPods: "restarts its pods",
}

func (w *changeWriter) object(all, shown []diff.Change) {
	var notes []string
	for _, change := range all {
		note := effectNotes[change.Effect]
		if change.Pods > 0 {
			note = "restarts " + english.Plural(change.Pods, "pod", "")
		}
		if note != "" && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	if len(shown)+len(notes) == 0 {
		return
	}
	first, op := all[0], diff.Modify
	if first.Hook {
		notes = append(notes, "hook")
	}
	if first.Path == "" {
		op, notes = first.Op, append(notes, remarks(first)...)
		if first.Section == diff.Live {
			notes = append(notes, "missing from the cluster")
		}
	}
	w.lines = append(w.lines, line{4, tones[op], marks[op] + first.Subject + aside(notes)})
	for _, change := range shown {
		if change.Path != "" {
			w.change(8, strings.TrimPrefix(marks[change.Op], "~ "), change.Path, change)
		} else if change.New != nil && (w.full || !w.install) {
			w.body(8, added, change.New)
		}
	}
}

func aside(notes []string) string {
	if len(notes) == 0 {
		return ""
	}
	return "  (" + strings.Join(notes, ", ") + ")"
}

func remarks(c diff.Change) []string {
	var notes []string
	for note, applies := range map[string]bool{
		"regenerated on each render": c.SelfChanging && c.Path == "", "formatting only": c.FormattingOnly,
		"not counted": c.Ignored, "immutable": c.Effect == diff.Immutable,
	} {
		if applies {
			notes = append(notes, note)
		}
	}
	slices.Sort(notes)
	return notes
}

func (w *changeWriter) change(indent int, mark, name string, c diff.Change) {
	text := ""
	whole := c.New
	if c.Op == diff.Remove {
		whole = c.Old
	}
	switch {
	case c.SelfChanging:
		text = ": regenerated on each render"
	case len(c.Lines) > 0 || c.Path == "":
	case c.Hidden && c.Op == diff.Modify:
		text = ": changed (hidden)"
	case c.Hidden:
		text = ": (hidden)"
	case c.Op == diff.Move:
		text = fmt.Sprintf(": moved from position %v to %v", c.Old, c.New)
	case c.Op == diff.Modify:
		was, now := inline(c.Old), inline(c.New)
		if !w.full {
			was, now = around(was, now), around(now, was)
		}
		text = ": " + was + " → " + now
	case len(inline(whole)) <= maxValue:
		text = ": " + inline(whole)
	default:
		defer w.body(indent+4, tones[c.Op], whole)
	}
	w.lines = append(w.lines, line{indent, tones[c.Op], mark + name + text + aside(remarks(c))})
	if !c.FormattingOnly || w.full {
		w.text(indent+4, c.Lines)
	}
}

func (w *changeWriter) text(indent int, lines []diff.Line) {
	var laid []line
	last := 0
	for _, l := range lines {
		if l.Op != diff.Remove {
			if last > 0 && l.Number > last+1 {
				laid = append(laid, line{indent, faint, "  …"})
			}
			last = l.Number
		}
		laid = append(laid, line{indent, tones[l.Op], marks[l.Op] + l.Text})
	}
	w.clipped(laid, 5*maxBody)
}

func (w *changeWriter) body(indent int, t tone, value any) {
	text, isText := value.(string)
	if !isText {
		encoded, _ := yaml.Marshal(value)
		text = string(encoded)
	}
	w.clipped(block(indent, t, "", text), maxBody)
}

func (w *changeWriter) clipped(lines []line, limit int) {
	if !w.full && len(lines) > limit+1 {
		lines = append(lines[:limit], line{lines[0].indent, faint, fmt.Sprintf("… %d more lines; --full shows them", len(lines)-limit)})
	}
	w.lines = append(w.lines, lines...)
}

// inline quotes a string only where it could be taken for something else.
func inline(value any) string {
	if text, isText := value.(string); isText {
		if text == "" || text != strings.TrimSpace(text) || json.Valid([]byte(text)) || strings.ContainsAny(text, "\n→") {
			return strconv.Quote(text)
		}
		return text
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSpace(encoded.String())
}

// around shortens a long value to the part where it begins to differ from other.
func around(value, other string) string {
	a, b := []rune(value), []rune(other)
	if len(a) <= maxValue {
		return value
	}
	shared := 0
	for shared < min(len(a), len(b)) && a[shared] == b[shared] {
		shared++
	}
	from := max(shared-maxValue/4, 0)
	text := string(a[from:min(from+maxValue, len(a))])
	if from > 0 {
		text = "…" + text
	}
	if from+maxValue < len(a) {
		text += "…"
	}
	return text
}
