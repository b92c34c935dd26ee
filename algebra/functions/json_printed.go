package functions

import (
	"iter"
	"strings"

	"kintsugi/schema"
)

// A JSON value is held as MySQL prints it, so each part of its text is a value in the same form.
// The functions here read such text in place.

// printedStringEnd finds the end of the quoted string that starts at a position.
func printedStringEnd(text string, start int) int {
	for i := start + 1; i < len(text); i++ {
		switch text[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
	}
	return len(text)
}

// printedItems yields an array's elements, or an object's members with their keys.
func printedItems(container string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start, depth, last := 1, 0, len(container)-1
		for i := 1; i < last; i++ {
			switch container[i] {
			case '"':
				i = printedStringEnd(container, i) - 1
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

// unquoted is the content of a string, and the text of any other value.
func unquoted(printed string) string {
	switch {
	case printed[0] != '"':
		return printed
	case !strings.Contains(printed, `\`):
		return printed[1 : len(printed)-1]
	}
	d, err := schema.JSONValue(printed).Document()
	if err != nil {
		return printed
	}
	return d.Text
}
