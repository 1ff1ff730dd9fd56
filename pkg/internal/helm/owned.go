package helm

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// fieldSet is a node of managedFields: "f:name" for a field, "k:{…}" for a list's item. A leaf is owned whole.
type fieldSet = map[string]any

// ownedFields returns the part of an object that a set covers, without nulls, which a merge would take for deletions.
func ownedFields(object map[string]any, set fieldSet) map[string]any {
	kept := map[string]any{}
	for key, value := range object {
		inner, owned := set["f:"+key].(fieldSet)
		if !owned || value == nil {
			continue
		}
		if table, isMap := value.(map[string]any); isMap && len(inner) > 0 {
			value = ownedFields(table, inner)
		} else if list, isList := value.([]any); isList {
			value = ownedItems(list, inner)
		}
		kept[key] = value
	}
	return kept
}

func ownedItems(list []any, set fieldSet) []any {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(set)), func(name string) bool { return !strings.HasPrefix(name, "k:") })
	if len(names) == 0 {
		return list
	}
	kept := []any{}
	for _, entry := range list {
		item, _ := entry.(map[string]any)
		if i := slices.IndexFunc(names, func(name string) bool { return identifies(name, item) }); i >= 0 {
			inner, _ := set[names[i]].(fieldSet)
			kept = append(kept, ownedFields(item, inner))
		}
	}
	return kept
}

// identifies lets an item leave out a key that the server fills in, such as a port's protocol.
func identifies(name string, item map[string]any) bool {
	var keys map[string]any
	_ = json.Unmarshal([]byte(strings.TrimPrefix(name, "k:")), &keys)
	matched := false
	for key, value := range keys {
		if item[key] != nil && fmt.Sprint(item[key]) != fmt.Sprint(value) {
			return false
		}
		matched = matched || item[key] != nil
	}
	return matched
}
