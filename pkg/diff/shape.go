package diff

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// shape is what the Kubernetes API's Go types say about a place in an object.
type shape struct {
	goType   reflect.Type // nil where nothing is known
	mergeKey string
	pointer  bool // or a map's value: a zero is not the same as nothing
	// custom is set within a custom resource, where conventions stand in for types.
	custom      bool
	key, parent string
}

func shapeOf(kind schema.GroupVersionKind) shape {
	if object, err := scheme.Scheme.New(kind); err == nil {
		return shape{goType: reflect.TypeOf(object).Elem()}
	}
	return shape{custom: true}
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

func (s shape) is(kind reflect.Kind) bool { return s.goType != nil && s.goType.Kind() == kind }

var structFields sync.Map

func fieldsOf(t reflect.Type) map[string]shape {
	if known, ok := structFields.Load(t); ok {
		return known.(map[string]shape)
	}
	fields := map[string]shape{}
	for i := range t.NumField() {
		field := t.Field(i)
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			fields[name] = shape{goType: pointee(field.Type), mergeKey: field.Tag.Get("patchMergeKey"), pointer: field.Type.Kind() == reflect.Pointer}
		} else if field.Anonymous && field.Type.Kind() == reflect.Struct {
			for name, inner := range fieldsOf(field.Type) {
				fields[name] = inner
			}
		}
	}
	structFields.Store(t, fields)
	return fields
}

func (s shape) field(key string) shape {
	switch {
	case s.is(reflect.Struct):
		return fieldsOf(s.goType)[key]
	case s.is(reflect.Map):
		return shape{goType: pointee(s.goType.Elem()), pointer: true}
	}
	if s.parent == "resources" && (s.key == "limits" || s.key == "requests") && s.custom {
		return shape{goType: quantityType}
	}
	return shape{custom: s.custom, key: key, parent: s.key}
}

func (s shape) element() shape {
	if s.is(reflect.Slice) {
		return shape{goType: pointee(s.goType.Elem())}
	}
	return shape{custom: s.custom}
}

var quantityType = reflect.TypeFor[resource.Quantity]()

func (s shape) quantity() bool { return s.goType == quantityType }

// freeKeys is true of maps such as labels and data, where a key with a null value still exists.
func (s shape) freeKeys() bool { return s.is(reflect.Map) }

// identify returns a key for each item of both lists, if some field tells their items apart.
func (s shape) identify(before, after []any) (wasKeys, nowKeys []string, keyed bool) {
	candidates := [][]string{{s.mergeKey}, {s.mergeKey, "protocol"}}
	if s.mergeKey == "" {
		candidates = [][]string{{"name"}}
	}
	for _, fields := range candidates {
		wasKeys, wasKeyed := itemKeys(before, fields)
		if nowKeys, nowKeyed := itemKeys(after, fields); wasKeyed && nowKeyed {
			return wasKeys, nowKeys, true
		}
	}
	return nil, nil, false
}

func itemKeys(list []any, fields []string) ([]string, bool) {
	keys := make([]string, len(list))
	seen := make(map[string]bool, len(list))
	for i, item := range list {
		table, _ := item.(map[string]any)
		switch table[fields[0]].(type) {
		case string, int64, float64:
			keys[i] = fmt.Sprint(table[fields[0]])
		default:
			return nil, false
		}
		if len(fields) > 1 {
			protocol, _ := table[fields[1]].(string)
			keys[i] += "/" + cmp.Or(protocol, "TCP")
		}
		if seen[keys[i]] {
			return nil, false
		}
		seen[keys[i]] = true
	}
	return keys, true
}
