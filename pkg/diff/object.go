package diff

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Object is a Kubernetes object of a release, in the form that is compared.
type Object struct {
	// Content has a Secret's data decoded, and no namespace where that is the release's.
	Content map[string]any
	Hook    bool
}

// NewObject prepares an object of a release in the given namespace. It does not change content.
func NewObject(content map[string]any, namespace string, hook bool) Object {
	object := Object{Content: maps.Clone(content), Hook: hook}
	if metadata, ok := content["metadata"].(map[string]any); ok && (metadata["namespace"] == namespace || metadata["namespace"] == "") {
		metadata = maps.Clone(metadata)
		delete(metadata, "namespace")
		object.Content["metadata"] = metadata
	}
	if object.IsSecret() {
		data := map[string]any{}
		encoded, _ := content["data"].(map[string]any)
		for key, value := range encoded {
			text, _ := value.(string)
			if plain, ok := decodeText(text); ok {
				value = plain
			}
			data[key] = value
		}
		plain, _ := content["stringData"].(map[string]any)
		maps.Copy(data, plain)
		delete(object.Content, "stringData")
		if len(data) > 0 {
			object.Content["data"] = data
		}
	}
	return object
}

func decodeText(encoded string) (string, bool) {
	plain, err := base64.StdEncoding.DecodeString(encoded)
	return string(plain), err == nil && utf8.Valid(plain)
}

func (o Object) text(fields ...string) string {
	value, _, _ := unstructured.NestedFieldNoCopy(o.Content, fields...)
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

func (o Object) kind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(o.text("apiVersion"), o.text("kind"))
}

// IsSecret reports whether the object is a core Secret.
func (o Object) IsSecret() bool { return o.kind().GroupKind() == schema.GroupKind{Kind: "Secret"} }

// Subject names the object as Kind/name, or Kind/namespace/name outside the release's namespace.
func (o Object) Subject() string {
	name := cmp.Or(o.text("metadata", "name"), o.text("metadata", "generateName"))
	if namespace := o.text("metadata", "namespace"); namespace != "" {
		name = namespace + "/" + name
	}
	return o.text("kind") + "/" + name
}

// index keys objects by identity. Namesakes, which hooks can be, are told apart by their order.
func index(objects []Object) map[string]int {
	places := make(map[string]int, len(objects))
	counts := map[string]int{}
	for i, object := range objects {
		identity := fmt.Sprint(object.Subject(), "\x00", object.kind().Group, "\x00", object.Hook, "\x00")
		places[fmt.Sprint(identity, counts[identity])] = i
		counts[identity]++
	}
	return places
}

// Objects compares two sets of objects. The changes are ordered by subject, then by path.
func Objects(before, after []Object) []Change {
	was, now := index(before), index(after)
	keys := slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(now))
	slices.Sort(keys)
	var changes []Change
	for _, key := range slices.Compact(keys) {
		i, inBefore := was[key]
		j, inAfter := now[key]
		switch {
		case !inBefore:
			changes = append(changes, after[j].own(Rendered, []Change{{Op: Add, New: after[j].Content}})...)
		case !inAfter:
			changes = append(changes, before[i].own(Rendered, []Change{{Op: Remove, Effect: before[i].removal()}})...)
		default:
			found := after[j].own(Rendered, compareObjects(before[i], after[j]))
			markEffects(before[i], after[j], found)
			changes = append(changes, found...)
		}
	}
	return changes
}

func compareObjects(before, after Object) []Change {
	c := comparer{objects: true, opaque: after.IsSecret()}
	c.compare("", before.Content, after.Content, shapeOf(after.kind()))
	return c.changes
}

// own marks changes as this object's.
func (o Object) own(section Section, changes []Change) []Change {
	subject, secret := o.Subject(), o.IsSecret()
	for i := range changes {
		change := &changes[i]
		change.Section, change.Subject, change.Hook = section, subject, o.Hook
		change.Secret = secret && (change.Path == "" && change.New != nil || under(change.Path, "data") ||
			strings.Contains(change.Path, "last-applied-configuration"))
	}
	return changes
}

// under reports whether path is one of the roots, or lies below one.
func under(path string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool {
		rest, found := strings.CutPrefix(path, root)
		return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
	})
}
