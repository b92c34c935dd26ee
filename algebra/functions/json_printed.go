package functions

import (
	"iter"
	"strings"

	"kintsugi/schema"
)

// A JSON value is held as MySQL prints it, but for its type marks, so each part of its text is a value in the same form.
// The functions here read such text in place.

// printedItems yields an array's elements, or an object's members with their keys.
func printedItems(container string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start, depth, last := 1, 0, len(container)-1
		for i := 1; i < last; i++ {
			switch container[i] {
			case '"':
				i = schema.JSONStringEnd(container, i) - 1
			case '[', '{':
				depth++
			case ']', '}':
				depth--
			case ',':
				if depth == 0 {
					if !yield(container[start:i]) {
						return
					}
					start = i + len(", ")
				}
			}
		}
		if start < last {
			yield(container[start:last])
		}
	}
}

func isContainer(printed string) bool { return printed[0] == '[' || printed[0] == '{' }

// printedLengthOf counts the items of a value. A scalar counts as one.
func printedLengthOf(printed string) int {
	if !isContainer(printed) {
		return 1
	}
	n := 0
	for range printedItems(printed) {
		n++
	}
	return n
}

func printedArray(elements []string) string { return "[" + strings.Join(elements, ", ") + "]" }
