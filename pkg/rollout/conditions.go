package rollout

import (
	"cmp"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// statusGrace is how long an operator gets to write a status, before its object passes unverified.
const statusGrace = 10 * time.Second

// condition is read loosely, since operators write these in many ways.
type condition map[string]any

func (c condition) text(field string) string {
	if c[field] == nil {
		return ""
	}
	return fmt.Sprint(c[field])
}

func (c condition) is(status string) bool { return strings.EqualFold(c.text("status"), status) }

func (c condition) String() string {
	return strings.TrimRight(fmt.Sprintf("%s=%s, %s: %s", c.text("type"), c.text("status"), c.text("reason"), c.text("message")), ",: ")
}

// generation is not known where it is absent or, as in Argo Rollouts, may be a hash.
func (c condition) generation() (observed int64, known bool) {
	observed, err := strconv.ParseInt(c.text("observedGeneration"), 10, 64)
	return observed, err == nil && observed > 0
}

func statusOf(o object) (status condition, byType map[string]condition) {
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(o)
	status, _ = content["status"].(map[string]any)
	listed, _ := status["conditions"].([]any)
	byType = map[string]condition{}
	for _, item := range listed {
		if fields, ok := item.(map[string]any); ok {
			byType[condition(fields).text("type")] = fields
		}
	}
	return status, byType
}

func judgeConditions(want expectation, live object, known facts) verdict {
	status, conditions := statusOf(live)
	observed, dated := status.generation()
	stale := func(c condition) bool {
		generation, known := c.generation()
		return known && generation < live.GetGeneration()
	}
	name, wanted, _ := strings.Cut(want.condition, "=")
	if name == "" {
		if name = "Ready"; conditions[name] == nil {
			name = "Available"
		}
	}
	deciding := conditions[name]
	_, conditionDated := deciding.generation()
	inGrace := want.changed && known.sinceWrite < statusGrace
	switch {
	case dated && observed < live.GetGeneration():
		return unobserved
	case conditions["Stalled"].is("True") && !stale(conditions["Stalled"]):
		return failure("%s", conditions["Stalled"])
	case stale(deciding):
		return unobserved
	case conditions["Reconciling"].is("True") && want.condition == "":
		return waiting("%s", conditions["Reconciling"])
	case deciding == nil && want.condition != "":
		return waiting("has no condition %s yet", name)
	case deciding == nil && known.hasStatus && inGrace && !dated:
		return waiting("has no Ready condition yet")
	case deciding == nil && known.hasStatus && want.changed:
		return verdict{warning: "is unverified: it has no Ready or Available condition"}
	case deciding == nil:
		return verdict{}
	case !deciding.is(cmp.Or(wanted, "True")):
		return waiting("%s", deciding)
	}
	_, before := statusOf(want.baseline)
	switch undated := want.changed && !dated && !conditionDated && reflect.DeepEqual(before[name], deciding); {
	case undated && inGrace:
		return waiting("%s=%s may date from before the change", name, deciding.text("status"))
	case undated:
		return verdict{warning: "is unverified: its conditions name no generation"}
	case want.written && live.GetGeneration() > want.baseline.GetGeneration():
		return verdict{warning: "was edited by someone else during the wait"}
	}
	return verdict{}
}

func judgeCRD(crd *unstructured.Unstructured, known facts) verdict {
	switch _, conditions := statusOf(crd); {
	case conditions["NamesAccepted"].is("False"):
		return failure("%s", conditions["NamesAccepted"])
	case !conditions["Established"].is("True"):
		return waiting("not established")
	case !known.discovered:
		return waiting("not in discovery yet")
	}
	return verdict{}
}
