package algebra

import "slices"

// Map applies a function to each element.
func Map[From, To any](list []From, f func(From) To) []To {
	if list == nil {
		return nil
	}
	mapped := make([]To, len(list))
	for i, element := range list {
		mapped[i] = f(element)
	}
	return mapped
}

// Split divides a list into the elements that pass a test and the rest.
func Split[T any](list []T, test func(T) bool) (passed, rest []T) {
	for _, element := range list {
		if test(element) {
			passed = append(passed, element)
		} else {
			rest = append(rest, element)
		}
	}
	return passed, rest
}

// All reports whether every element passes a test.
func All[T any](list []T, test func(T) bool) bool {
	return !slices.ContainsFunc(list, func(element T) bool { return !test(element) })
}

// Pick lists the elements at some positions.
func Pick[T any](list []T, positions []int) []T {
	return Map(positions, func(i int) T { return list[i] })
}
