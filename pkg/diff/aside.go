package diff

import (
	"maps"
	"slices"
)

// SetAside takes two renders of the same inputs, whose random values, clock and map order differ,
// and returns the first with each self-changing part taken from stored, where stored could have
// come from such a render. What then differs from stored is a real change.
func SetAside(first, second, stored []Object) []Object {
	if len(first) != len(second) {
		return first
	}
	counterparts := pairWithStored(first, second, stored)
	settled := slices.Clone(first)
	for i, object := range first {
		if pair, found := counterparts[i]; found {
			settled[i].Content = settle(object.Content, second[pair.second].Content, stored[pair.stored].Content).(map[string]any)
		}
	}
	return settled
}

type counterpart struct{ second, stored int }

// pairWithStored pairs by identity, and objects with random names by their place and their name's form.
func pairWithStored(first, second, stored []Object) map[int]counterpart {
	firsts, seconds, unclaimed := index(first), index(second), index(stored)
	pairs := map[int]counterpart{}
	var renamed []int
	for key, i := range firsts {
		j, stable := seconds[key]
		if k, found := unclaimed[key]; stable && found {
			pairs[i] = counterpart{j, k}
			delete(unclaimed, key)
		} else if !stable {
			renamed = append(renamed, i)
		}
	}
	slices.Sort(renamed)
	candidates := slices.Sorted(maps.Values(unclaimed))
	for _, i := range renamed {
		match := slices.IndexFunc(candidates, func(k int) bool {
			return stored[k].Hook == first[i].Hook && stored[k].kind().GroupKind() == first[i].kind().GroupKind() &&
				couldYield(first[i].Subject(), second[i].Subject(), stored[k].Subject())
		})
		if match >= 0 {
			pairs[i] = counterpart{i, candidates[match]}
			candidates = slices.Delete(candidates, match, match+1)
		}
	}
	return pairs
}

func settle(first, second, stored any) any {
	switch a := first.(type) {
	case map[string]any:
		b, secondIsMap := second.(map[string]any)
		if s, storedIsMap := stored.(map[string]any); secondIsMap && storedIsMap {
			return settleMaps(a, b, s)
		}
	case []any:
		b, secondIsList := second.([]any)
		if s, storedIsList := stored.([]any); secondIsList && storedIsList && len(a) == len(b) {
			return settleLists(a, b, s)
		}
	default:
		if !sameScalar(first, second) {
			return settleScalars(first, second, stored)
		}
	}
	return first
}

func settleMaps(first, second, stored map[string]any) map[string]any {
	onlyIn := func(table, other map[string]any) []string {
		return slices.DeleteFunc(slices.Sorted(maps.Keys(table)), func(key string) bool { _, shared := other[key]; return shared })
	}
	settled := maps.Clone(first)
	for key, value := range first {
		if other, shared := second[key]; shared {
			settled[key] = settle(value, other, stored[key])
		}
	}
	randomKeys, otherKeys := onlyIn(first, second), onlyIn(second, first)
	if len(randomKeys) == 0 || len(randomKeys) != len(otherKeys) {
		return settled
	}
	storedKeys := onlyIn(stored, first)
	for i, key := range randomKeys {
		if k := slices.IndexFunc(storedKeys, func(s string) bool { return couldYield(key, otherKeys[i], s) }); k >= 0 {
			delete(settled, key)
			settled[storedKeys[k]] = settle(first[key], second[otherKeys[i]], stored[storedKeys[k]])
			storedKeys = slices.Delete(storedKeys, k, k+1)
		}
	}
	return settled
}

func settleLists(first, second, stored []any) []any {
	a, b := canonicalItems(first), canonicalItems(second)
	if slices.Equal(a, b) {
		return first
	}
	if samePieces(a, b) {
		if anotherOrder(a, b, canonicalItems(stored)) {
			return stored
		}
		return first
	}
	// finder looks for an item of first in another list: by name where both have it, or else by place.
	finder := func(other []any) func(int) (any, bool) {
		firstKeys, otherKeys, keyed := shape{}.identify(first, other)
		return func(i int) (any, bool) {
			if keyed {
				if k := slices.Index(otherKeys, firstKeys[i]); k >= 0 {
					return other[k], true
				}
			}
			if len(other) != len(first) {
				return nil, false
			}
			return other[i], true
		}
	}
	inSecond, inStored := finder(second), finder(stored)
	settled := slices.Clone(first)
	for i := range first {
		twin, _ := inSecond(i)
		if was, found := inStored(i); found && a[i] != b[i] && !slices.Contains(b, a[i]) {
			settled[i] = settle(first[i], twin, was)
		}
	}
	return settled
}

func settleScalars(first, second, stored any) any {
	a, firstIsText := first.(string)
	b, secondIsText := second.(string)
	s, storedIsText := stored.(string)
	if firstIsText && secondIsText && storedIsText {
		return settleText(a, b, s)
	}
	// An unquoted random value can parse as a number on one render and as text on the next.
	switch stored.(type) {
	case nil, map[string]any, []any:
		return first
	}
	if !firstIsText || !secondIsText || couldYield(a, b, canonical(stored)) {
		return stored
	}
	return first
}

func samePieces(a, b []string) bool {
	return len(a) == len(b) && slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// anotherOrder reports whether stored differs from first only in the order of the stretch that second orders differently.
func anotherOrder(first, second, stored []string) bool {
	if len(stored) != len(first) {
		return false
	}
	from, to := 0, len(first)
	for from < to && first[from] == second[from] {
		from++
	}
	for from < to && first[to-1] == second[to-1] {
		to--
	}
	return slices.Equal(first[:from], stored[:from]) && slices.Equal(first[to:], stored[to:]) && samePieces(first[from:to], stored[from:to])
}
