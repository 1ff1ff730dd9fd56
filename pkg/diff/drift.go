package diff

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// controllerName matches the field managers whose writes are not hand edits.
var controllerName = regexp.MustCompile(`(?i)controller|operator|injector|autoscaler|keda|kube-apiserver`)

// creatorName matches those of kubectl's managers that can also own the server's defaults.
var creatorName = regexp.MustCompile(`^kubectl-(client-side-apply|create|replace)$`)

// owners are the entries of managedFields at one place in an object. editors are kubectl's without its creators.
type owners struct{ controllers, kubectl, editors []map[string]any }

// Drift returns the changes that would bring a live object back to the desired one. Fields that
// desired does not set, such as server defaults, and fields that a controller owns do not count.
func Drift(desired, live Object) []Change {
	wanted := Object{Content: maps.Clone(desired.Content), Hook: desired.Hook}
	delete(wanted.Content, "status")
	metadata, _ := live.Content["metadata"].(map[string]any)
	entries, _ := metadata["managedFields"].([]any)
	var owned owners
	for _, item := range entries {
		entry, _ := item.(map[string]any)
		fields, _ := entry["fieldsV1"].(map[string]any)
		if manager := fmt.Sprint(entry["manager"]); controllerName.MatchString(manager) {
			owned.controllers = append(owned.controllers, fields)
		} else if strings.HasPrefix(manager, "kubectl") {
			if owned.kubectl = append(owned.kubectl, fields); !creatorName.MatchString(manager) {
				owned.editors = append(owned.editors, fields)
			}
		}
	}
	actual := Object{Content: project(live.Content, wanted.Content, owned, shapeOf(desired.kind())).(map[string]any)}
	return desired.own(Live, compareObjects(actual, wanted))
}

// project returns as much of live as desired speaks of, with desired's value wherever live's is excused.
func project(live, desired any, owned owners, s shape) any {
	if slices.ContainsFunc(owned.controllers, func(fields map[string]any) bool { return len(fields) == 0 }) {
		return desired
	}
	switch wanted := desired.(type) {
	case nil:
		return nil
	case map[string]any:
		if actual, ok := live.(map[string]any); ok || live == nil {
			return projectMaps(actual, wanted, owned, s)
		}
	case []any:
		if actual, ok := live.([]any); ok && (len(wanted) > 0 || len(owned.kubectl) > 0) {
			return projectLists(actual, wanted, owned, s)
		} else if len(wanted) == 0 {
			return desired
		}
	default:
		// The server drops zero values, and takes most of them for a wish to fill in its default.
		defaulted := desired == "" || !s.pointer && s.goType != nil && sameScalar(desired, int64(0))
		if live == nil && reflect.ValueOf(desired).IsZero() || live != nil && defaulted && len(owned.editors) == 0 {
			return desired
		}
	}
	return live
}

func projectMaps(live, desired map[string]any, owned owners, s shape) map[string]any {
	projected := map[string]any{}
	for key, wanted := range desired {
		// The server prunes fields that it does not know, so no upgrade could bring them back.
		if s.is(reflect.Struct) && s.field(key).goType == nil && live[key] == nil {
			projected[key] = wanted
			continue
		}
		inner := owned.narrow(func(name string) bool { return name == "f:"+key })
		if wanted == "" && s.freeKeys() && len(inner.controllers) == 0 && live[key] != nil { // labels and data have no defaults
			projected[key] = live[key]
		} else if value := project(live[key], wanted, inner, s.field(key)); value != nil || wanted == nil {
			projected[key] = value
		}
	}
	return projected
}

func projectLists(live, desired []any, owned owners, s shape) []any {
	liveKeys, desiredKeys, keyed := s.identify(live, desired)
	// An upgrade replaces a list that has no merge key whole, so an item added by hand is drift.
	if !keyed || s.mergeKey == "" && (s.goType != nil || len(owned.kubectl) > 0) && len(live) > len(desired) {
		projected := slices.Clone(live)
		for i := range min(len(live), len(desired)) {
			projected[i] = project(live[i], desired[i], owners{}, s.element())
		}
		// An upgrade merges these lists, and so would leave an addition where it is.
		sameKey := func(a, b any) bool {
			first, _ := a.(map[string]any)
			second, _ := b.(map[string]any)
			return sameScalar(first[s.mergeKey], second[s.mergeKey])
		}
		if s.mergeKey != "" && !slices.EqualFunc(live, desired, sameKey) {
			return desired
		}
		return projected
	}
	items := make(map[string]any, len(live))
	for i, key := range liveKeys {
		items[key] = live[i]
	}
	projected := []any{}
	for i, key := range desiredKeys {
		if item, found := items[key]; found {
			inner := owned.narrow(func(name string) bool { return namesItem(name, item.(map[string]any)) })
			projected = append(projected, project(item, desired[i], inner, s.element()))
		}
	}
	return projected
}

func (o owners) narrow(matches func(name string) bool) owners {
	return owners{narrow(o.controllers, matches), narrow(o.kubectl, matches), narrow(o.editors, matches)}
}

// narrow steps into the entries of managedFields that match.
func narrow(owned []map[string]any, matches func(name string) bool) []map[string]any {
	var inner []map[string]any
	for _, fields := range owned {
		for name, value := range fields {
			if table, ok := value.(map[string]any); ok && matches(name) {
				inner = append(inner, table)
			}
		}
	}
	return inner
}

func namesItem(name string, item map[string]any) bool {
	var keys map[string]any
	if text, keyed := strings.CutPrefix(name, "k:"); !keyed || json.Unmarshal([]byte(text), &keys) != nil {
		return false
	}
	for key, value := range keys {
		if !sameScalar(value, item[key]) {
			return false
		}
	}
	return true
}
