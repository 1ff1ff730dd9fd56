package report

import (
	"cmp"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/helm-sequence/helm-sequence/pkg/event"
)

// commentLimit leaves a little of GitHub's 65,536 characters for a wrapper's own heading.
const commentLimit = 64_000

var backticks = regexp.MustCompile("`{3,}")

// fenced uses a fence that nothing inside can close. Marks go first in the line, where GitHub colours by them.
func fenced(lines []line, room int) string {
	var body strings.Builder
	fence := "```"
	for i, l := range lines {
		mark := map[tone]string{added: "+", removed: "-", modified: "!"}[l.tone]
		text, needed := cmp.Or(mark, " ")+l.render(false)+"\n", fence
		for _, run := range backticks.FindAllString(text, -1) {
			needed = max(needed, run+"`")
		}
		if body.Len()+len(text)+2*len(needed) > room {
			fmt.Fprintf(&body, "  … %s left out\n", english.Plural(len(lines)-i, "line", ""))
			break
		}
		body.WriteString(text)
		fence = needed
	}
	return fence + "diff\n" + body.String() + fence + "\n"
}

// code is inert in Markdown and in HTML, and mentions nobody.
func code(text string) string { return "<code>" + html.EscapeString(safe(text)) + "</code>" }

func markdown(report event.Report, full bool) string {
	var out strings.Builder
	fmt.Fprintf(&out, "### helm sequence %s: %s\n\n", report.Command, conclusion(report))
	var general []line
	if len(report.Clusters) > 0 {
		general = append(general, line{0, plain, clusterLine(report.Clusters)})
	}
	for _, warning := range report.Warnings {
		general = append(general, block(1, modified, "", warning)...)
	}
	if report.Error != "" {
		general = append(general, block(1, removed, "", report.Error)...)
	}
	if len(general) > 0 {
		out.WriteString(fenced(general, commentLimit/8) + "\n")
	}
	type entry struct {
		summary string
		lines   []line
		size    int
	}
	var failed, entries []entry
	for _, r := range report.Releases {
		e := entry{summary: code(label(r, len(report.Clusters) > 1) + "  " + headline(report.Command, r)), lines: details(r, full)}
		// A comment is no place for a template's objects, whose secrets are not masked.
		for _, image := range r.Images {
			e.lines = append(e.lines, line{2, plain, "image " + image})
		}
		if e.size = len(fenced(e.lines, commentLimit)); r.Error != "" {
			failed = append(failed, e)
		} else if r.Action != event.None || r.Result != event.OK || len(e.lines) > 0 || report.Command == "fetch" || report.Command == "template" {
			entries = append(entries, e)
		}
	}
	// Failures go first, so that they are the last to be left out.
	entries = append(failed, entries...)
	// Each release gets an equal share, and what small ones leave goes to the large.
	const frame = 120
	room, listed := commentLimit-out.Len()-frame, 0
	for listed < len(entries) && room > len(entries[listed].summary)+frame {
		room -= len(entries[listed].summary) + frame
		listed++
	}
	share := commentLimit
	for i, e := range slices.SortedFunc(slices.Values(entries[:listed]), func(a, b entry) int { return a.size - b.size }) {
		if e.size > room/(listed-i) {
			share = room / (listed - i)
			break
		}
		room -= e.size
	}
	for _, e := range entries[:listed] {
		if len(e.lines) == 0 {
			out.WriteString("<p>" + e.summary + "</p>\n\n")
			continue
		}
		fmt.Fprintf(&out, "<details><summary>%s</summary>\n\n%s\n</details>\n\n", e.summary, fenced(e.lines, share))
	}
	if listed < len(entries) {
		fmt.Fprintf(&out, "%s left out.\n", english.Plural(len(entries)-listed, "more release", ""))
	}
	return out.String()
}
