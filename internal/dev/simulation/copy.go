package simulation

import (
	"reflect"
	"sync"

	"github.com/sekali/sekali/internal/operation"
)

// copyOf gives what storing an operation and loading it again would give. JSON would do the same, but it would take more time than
// all the rest of the simulation.
func copyOf(op *operation.Operation) *operation.Operation {
	copied := *op
	copied.Payment = nil
	detachOperation()(reflect.ValueOf(&copied).Elem())
	return &copied
}

var detachOperation = sync.OnceValue(func() func(reflect.Value) { return detacher(reflect.TypeFor[operation.Operation]()) })

// detacher returns a function that gives a value its own copy of each slice, and clears the fields that JSON does not store. It
// returns nil for a type that needs neither. Maps are shared, because no rule changes one.
func detacher(t reflect.Type) func(reflect.Value) {
	switch t.Kind() {
	case reflect.Slice:
		return sliceDetacher(detacher(t.Elem()))
	case reflect.Struct:
		return structDetacher(t)
	default:
		return nil
	}
}

func sliceDetacher(detachItem func(reflect.Value)) func(reflect.Value) {
	return func(slice reflect.Value) {
		length := slice.Len()
		if length == 0 {
			slice.SetZero()
			return
		}
		own := reflect.MakeSlice(slice.Type(), length, length)
		reflect.Copy(own, slice)
		slice.Set(own)
		for i := 0; i < length && detachItem != nil; i++ {
			detachItem(slice.Index(i))
		}
	}
}

func structDetacher(t reflect.Type) func(reflect.Value) {
	var steps []func(reflect.Value)
	for i := range t.NumField() {
		field := t.Field(i)
		detach := detacher(field.Type)
		if field.Tag.Get("json") == "-" {
			detach = reflect.Value.SetZero
		}
		if detach != nil && field.IsExported() {
			steps = append(steps, func(value reflect.Value) { detach(value.Field(i)) })
		}
	}
	if steps == nil {
		return nil
	}
	return func(value reflect.Value) {
		for _, step := range steps {
			step(value)
		}
	}
}
