package report

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/helm-sequence/helm-sequence/pkg/event"
)

func TestMarkdownTellsEachCommandsOwnResult(t *testing.T) {
	web := event.Release{Name: "web", Namespace: "shop", Chart: event.Chart{Name: "app", Version: "1.0.0"}, Action: event.None, Result: event.OK}
	rendered, failed, guarded := web, web, web
	rendered.Manifest, rendered.Images = "password: hunter2", []string{"shop/web:1"}
	failed.Result, failed.Error = event.Failed, "broken"
	guarded.Result, guarded.Reasons = event.Protected, []event.Reason{{Code: "protected", Message: "it is protected"}}
	for want, report := range map[string]event.Report{
		"validate: 1 release, no problems\n":                                  {Command: "validate", OK: true, Releases: []event.Release{web}},
		"validate: 1 valid, 1 failed\n":                                       {Command: "validate", Releases: []event.Release{web, failed}},
		"validate: failed\n":                                                  {Command: "validate", Error: "no file"},
		"fetch: sequence.lock is up to date":                                  {Command: "fetch", OK: true, Releases: []event.Release{web}},
		"fetch: wrote sequence.lock\n\n<p><code>shop/web  fetched, app 1.0.0": {Command: "fetch", OK: true, Changed: true, Releases: []event.Release{web}},
		"template: 1 rendered\n":                                              {Command: "template", OK: true, Releases: []event.Release{rendered}},
		"image shop/web:1\n":                                                  {Command: "template", OK: true, Releases: []event.Release{rendered}},
		"left alone: it is protected</code>":                                  {Command: "diff", OK: true, Releases: []event.Release{guarded}},
	} {
		text := markdown(report, false)
		require.Contains(t, text, want)
		require.NotRegexp(t, "unchanged|hunter2|```diff\n```", text)
	}
}
