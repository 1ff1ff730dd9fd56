// Package report is the only code that prints. It turns events and reports into text, JSON and Markdown.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/helm-sequence/helm-sequence/pkg/event"
)

// Options say how and where to print.
type Options struct {
	// Format is text, json, jsonl, markdown or yaml.
	Format string
	// Out gets the report. Err gets debug lines and the error of a failed run.
	Out, Err io.Writer
	Color    bool
	// Size, if set, returns the terminal's size, and turns the live display on.
	Size func() (columns, rows int)
	// Interrupted, once closed, ends the live display.
	Interrupted <-chan struct{}
	// Full prints added objects and long values whole.
	Full bool
	// Images prints a template's images in place of its objects.
	Images bool
}

// Printer prints one command. Its methods must not be called at the same time.
type Printer struct {
	options Options
	text    *textPrinter
}

// New returns a Printer, or an error for an unknown format.
func New(options Options) (*Printer, error) {
	switch options.Format {
	case "text":
		return &Printer{options, newTextPrinter(options)}, nil
	case "json", "jsonl", "markdown", "yaml":
		return &Printer{options: options}, nil
	}
	return nil, fmt.Errorf("-o %s is not known; use text, json, jsonl, yaml or markdown", options.Format)
}

// Event prints what a run is doing, in the formats that tell that.
func (p *Printer) Event(e event.Event) {
	switch {
	case p.text != nil:
		p.text.event(e)
	case e.Type == event.Debug:
		printDebug(p.options.Err, e)
	case p.options.Format == "jsonl":
		_ = p.encode(e, "")
	}
}

func printDebug(w io.Writer, e event.Event) {
	if e.ID != "" {
		e.Message = e.ID + ": " + e.Message
	}
	_, _ = fmt.Fprintln(w, "debug:", safeLines(e.Message))
}

func (p *Printer) encode(value any, indent string) error {
	encoder := json.NewEncoder(p.options.Out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	return encoder.Encode(value)
}

// Finish prints the report.
func (p *Printer) Finish(report event.Report) (err error) {
	switch p.options.Format {
	case "text":
		err = p.text.finish(report)
	case "json":
		err = p.encode(report, "  ")
	case "jsonl":
		err = p.encode(event.Event{Time: time.Now(), Type: event.Summary, Report: &report}, "")
	case "markdown":
		_, err = io.WriteString(p.options.Out, markdown(report, p.options.Full))
	case "yaml":
		var text []byte
		if text, err = yaml.Marshal(report); err == nil {
			_, err = p.options.Out.Write(text)
		}
	}
	if !report.OK {
		_, _ = fmt.Fprintln(p.options.Err, "Error:", safeLines(report.Error))
	}
	return err
}

// Question prints what down is about to do, for a person to confirm.
func (p *Printer) Question(releases []event.Release, clusters []event.Cluster) {
	text := "These releases will be uninstalled, with their data:\n"
	for _, release := range releases {
		text += "  " + safe(label(release, len(clusters) > 1)) + "\n"
	}
	_, _ = fmt.Fprintf(p.options.Err, "%s%s\nType yes to go on: ", text, safe(clusterLine(clusters)))
}
