package diff

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// Trees compares two trees of maps, lists and scalars as data. Only Path and what follows it is set.
func Trees(before, after any) []Change {
	var c comparer
	c.compare("", before, after, shape{})
	return c.changes
}

type comparer struct {
	changes []Change
	// objects applies Kubernetes' rules: a null field is an absent one.
	objects bool
	// opaque keeps the comparison out of strings, whose inner keys may be secret too.
	opaque bool
}

func (c *comparer) compare(path string, before, after any, s shape) {
	switch was := before.(type) {
	case map[string]any:
		if now, ok := after.(map[string]any); ok {
			c.maps(path, was, now, s)
			return
		}
	case []any:
		if now, ok := after.([]any); ok {
			c.lists(path, was, now, s)
			return
		}
	case string:
		if now, ok := after.(string); ok && was != now && !s.quantity() {
			c.strings(path, was, now)
			return
		}
	}
	if !sameScalar(before, after) && (!s.quantity() || !sameQuantity(before, after)) {
		c.changes = append(c.changes, Change{Path: path, Op: Modify, Old: present(before), New: present(after)})
	}
}

func (c *comparer) maps(path string, before, after map[string]any, s shape) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		was, inBefore := before[key]
		now, inAfter := after[key]
		if c.objects && !s.freeKeys() {
			inBefore, inAfter = was != nil, now != nil
		}
		switch {
		case inBefore && inAfter:
			if !sameScalar(was, now) {
				c.compare(keyPath(path, key), was, now, s.field(key))
			}
		case inAfter:
			c.whole(keyPath(path, key), Add, now)
		case inBefore:
			c.whole(keyPath(path, key), Remove, was)
		}
	}
}

// whole reports a map leaf by leaf, so that a path names each key and a rule can match it.
func (c *comparer) whole(path string, op Op, value any) {
	if table, ok := value.(map[string]any); ok && len(table) > 0 {
		for _, key := range slices.Sorted(maps.Keys(table)) {
			c.whole(keyPath(path, key), op, table[key])
		}
		return
	}
	c.item(path, op, value)
}

func (c *comparer) item(path string, op Op, value any) {
	change := Change{Path: path, Op: op, New: present(value)}
	if op == Remove {
		change.Old, change.New = change.New, nil
	}
	c.changes = append(c.changes, change)
}

func (c *comparer) lists(path string, before, after []any, s shape) {
	if wasKeys, nowKeys, keyed := s.identify(before, after); keyed {
		c.keyedLists(path, before, after, wasKeys, nowKeys, s.element())
		return
	}
	i, j := 0, 0
	var removed, added []int
	flush := func() {
		paired := min(len(removed), len(added))
		for k := range paired {
			c.compare(itemPath(path, strconv.Itoa(added[k])), before[removed[k]], after[added[k]], s.element())
		}
		for _, k := range removed[paired:] {
			c.item(itemPath(path, strconv.Itoa(k)), Remove, before[k])
		}
		for _, k := range added[paired:] {
			c.item(itemPath(path, strconv.Itoa(k)), Add, after[k])
		}
		removed, added = nil, nil
	}
	for _, line := range align(canonicalItems(before), canonicalItems(after)) {
		switch line.Op {
		case Remove:
			removed, i = append(removed, i), i+1
		case Add:
			added, j = append(added, j), j+1
		default:
			flush()
			i, j = i+1, j+1
		}
	}
	flush()
}

func (c *comparer) keyedLists(path string, before, after []any, wasKeys, nowKeys []string, s shape) {
	places := make(map[string]int, len(wasKeys))
	for i, key := range wasKeys {
		places[key] = i
	}
	var pairs [][2]int
	for j, key := range nowKeys {
		if i, shared := places[key]; shared {
			pairs = append(pairs, [2]int{i, j})
		}
	}
	unmoved := inOrder(pairs)
	for j, key := range nowKeys {
		i, shared := places[key]
		delete(places, key)
		switch {
		case !shared:
			c.item(itemPath(path, key), Add, after[j])
			continue
		case len(unmoved) > 0 && unmoved[0][1] == j:
			unmoved = unmoved[1:]
		default:
			c.changes = append(c.changes, Change{Path: itemPath(path, key), Op: Move, Old: i, New: j})
		}
		c.compare(itemPath(path, key), before[i], after[j], s)
	}
	for i, key := range wasKeys {
		if _, left := places[key]; left {
			c.item(itemPath(path, key), Remove, before[i])
		}
	}
}

func (c *comparer) strings(path, before, after string) {
	change := Change{Path: path, Op: Modify, Old: before, New: after}
	if was, now := c.embedded(before), c.embedded(after); was != nil && now != nil {
		var inner comparer
		if inner.compare(path, was, now, shape{}); len(inner.changes) > 0 {
			c.changes = append(c.changes, inner.changes...)
			return
		}
		change.FormattingOnly = true
	}
	if strings.Contains(before, "\n") || strings.Contains(after, "\n") {
		change.Lines = Texts(before, after)
	}
	c.changes = append(c.changes, change)
}

// maxEmbeddedLines bounds what is parsed, which takes far more memory than comparing lines.
const maxEmbeddedLines = 15_000

// embedded returns the map or list that a string holds as YAML or JSON, or nil.
func (c *comparer) embedded(text string) any {
	if c.opaque || strings.Count(text, "\n") > maxEmbeddedLines {
		return nil
	}
	trimmed := strings.TrimSpace(text)
	structured := strings.HasPrefix(trimmed, "{") || strings.HasPrefix(trimmed, "[") || strings.Contains(text, "\n")
	if !structured || strings.Contains(trimmed, "\n---") {
		return nil
	}
	// The YAML parser stops quietly after a first value, which would pass an INI file as the list [section].
	if (trimmed == "" || trimmed[0] == '[' || trimmed[0] == '{') && !json.Valid([]byte(trimmed)) {
		return nil
	}
	var tree any
	if utilyaml.UnmarshalStrict([]byte(text), &tree) != nil {
		return nil
	}
	if _, isMap := tree.(map[string]any); isMap {
		return tree
	}
	if _, isList := tree.([]any); isList && (trimmed[0] == '[' || trimmed[0] == '-') {
		return tree
	}
	return nil
}

func canonical(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func canonicalItems(list []any) []string {
	texts := make([]string, len(list))
	for i, item := range list {
		texts[i] = canonical(item)
	}
	return texts
}

// sameScalar is false for maps and lists. A number's Go type does not matter.
func sameScalar(a, b any) bool {
	switch a.(type) {
	case map[string]any, []any:
		return false
	case string, bool, nil:
		return a == b
	}
	return reflect.DeepEqual(a, b) || canonical(a) == canonical(b)
}

func sameQuantity(a, b any) bool {
	first, errA := resource.ParseQuantity(fmt.Sprint(a))
	second, errB := resource.ParseQuantity(fmt.Sprint(b))
	return errA == nil && errB == nil && first.Cmp(second) == 0
}
