// Package libm offers the C library's mathematical functions, which MySQL, PostgreSQL and DuckDB all call.
// Go's own differ in the last digit: its Log10(1000) is less than 3, so FLOOR would give another number.
package libm

// #cgo LDFLAGS: -lm
// #include <math.h>
import "C"

// Unary holds the functions of one argument, by their names in C.
var Unary = map[string]func(float64) float64{
	"exp":   func(x float64) float64 { return float64(C.exp(C.double(x))) },
	"log":   func(x float64) float64 { return float64(C.log(C.double(x))) },
	"log2":  func(x float64) float64 { return float64(C.log2(C.double(x))) },
	"log10": func(x float64) float64 { return float64(C.log10(C.double(x))) },
	"sin":   func(x float64) float64 { return float64(C.sin(C.double(x))) },
	"cos":   func(x float64) float64 { return float64(C.cos(C.double(x))) },
	"tan":   func(x float64) float64 { return float64(C.tan(C.double(x))) },
	"asin":  func(x float64) float64 { return float64(C.asin(C.double(x))) },
	"acos":  func(x float64) float64 { return float64(C.acos(C.double(x))) },
	"atan":  func(x float64) float64 { return float64(C.atan(C.double(x))) },
}

// Pow is x to the power y.
func Pow(x, y float64) float64 { return float64(C.pow(C.double(x), C.double(y))) }

// Atan2 is the angle of the point (x, y).
func Atan2(y, x float64) float64 { return float64(C.atan2(C.double(y), C.double(x))) }
