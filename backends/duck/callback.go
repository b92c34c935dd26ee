package duck

// void kintsugi_callback(void *, void *, void *);
import "C"

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unsafe"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"kintsugi/algebra"
	"kintsugi/algebra/functions"
	"kintsugi/backends"
	"kintsugi/schema"
)

var resultTypes = map[schema.Kind]duckdb.Type{
	schema.KindInt: duckdb.TypeBigInt, schema.KindUint: duckdb.TypeUBigInt, schema.KindFloat: duckdb.TypeDouble,
	schema.KindText: duckdb.TypeVarchar, schema.KindBytes: duckdb.TypeBlob,
	schema.KindDate: duckdb.TypeDate, schema.KindDateTime: duckdb.TypeTimestamp,
}

func registerCallbacks(link duckdb.Connection) error {
	for _, kind := range slices.Sorted(maps.Keys(resultTypes)) {
		for _, suffix := range []string{"", "_volatile"} {
			if name := functions.Callbacks[kind] + suffix; !register(link, name, resultTypes[kind], suffix != "") {
				return fmt.Errorf("cannot register the function %s", name)
			}
		}
	}
	return nil
}

func register(link duckdb.Connection, name string, result duckdb.Type, volatile bool) bool {
	function := duckdb.CreateScalarFunction()
	defer duckdb.DestroyScalarFunction(&function)
	typed := func(set func(duckdb.ScalarFunction, duckdb.LogicalType), t duckdb.Type) {
		logical := duckdb.CreateLogicalType(t)
		set(function, logical)
		duckdb.DestroyLogicalType(&logical)
	}
	duckdb.ScalarFunctionSetName(function, name)
	typed(duckdb.ScalarFunctionAddParameter, duckdb.TypeVarchar)
	typed(duckdb.ScalarFunctionSetVarargs, duckdb.TypeAny)
	typed(duckdb.ScalarFunctionSetReturnType, result)
	duckdb.ScalarFunctionSetSpecialHandling(function)
	if volatile {
		duckdb.ScalarFunctionSetVolatile(function)
	}
	duckdb.ScalarFunctionSetFunction(function, C.kintsugi_callback)
	return duckdb.RegisterScalarFunction(link, function) == duckdb.StateSuccess
}

//export kintsugi_callback
func kintsugi_callback(info, input, output unsafe.Pointer) {
	fail := func(err error) { duckdb.ScalarFunctionSetError(duckdb.FunctionInfo{Ptr: info}, seal(err)) }
	// On one of DuckDB's threads, nothing above could keep a panic from ending the process.
	defer func() {
		if fault := recover(); fault != nil {
			fail(fmt.Errorf("internal error in a function: %v", fault))
		}
	}()
	if err := evaluate(duckdb.DataChunk{Ptr: input}, duckdb.Vector{Ptr: output}); err != nil {
		fail(err)
	}
}

var writers = sync.Pool{New: func() any { return new(writer) }}

// evaluate computes one call for a chunk of rows. The first column repeats the call's signature.
func evaluate(input duckdb.DataChunk, output duckdb.Vector) (err error) {
	rows := int(duckdb.DataChunkGetSize(input))
	if rows == 0 {
		return nil
	}
	columns := make([]vector, duckdb.DataChunkGetColumnCount(input))
	for i := range columns {
		if columns[i], err = openVector(duckdb.DataChunkGetVector(input, duckdb.IdxT(i))); err != nil {
			return err
		}
	}
	call, err := resolve(columns[0].get(0).Text())
	if err != nil {
		return err
	}
	if columns = columns[1:]; len(columns) != len(call.Operands) {
		return fmt.Errorf("%s got %d arguments where its signature has %d", call.Fn.Name, len(columns), len(call.Operands))
	}
	out := writers.Get().(*writer)
	defer writers.Put(out)
	if err := out.open(output); err != nil {
		return err
	}
	defer out.flush()
	if call.Fn.Name != "weight" || !algebra.IsColumn(call.Args[0]) {
		return apply(call, columns, rows, out)
	}
	// Every join and group on text comes this way, so it allocates nothing.
	collation := call.Args[0].Type().Collation
	for row := range rows {
		out.setWeight(row, columns[0].get(row), collation)
	}
	return nil
}

func apply(call *functions.Resolved, columns []vector, rows int, out *writer) (err error) {
	targets := make([]backends.Target, len(columns))
	for i, arg := range call.Operands {
		targets[i] = backends.TargetOf(arg.Type())
	}
	// A function may keep an argument, say a pattern, so text is copied out of DuckDB's memory: anew only where it changes.
	args, kept := make([]schema.Value, len(columns)), make([]string, len(columns))
	var digits []byte
	for row := range rows {
		for i := range columns {
			v := columns[i].get(row)
			if v.Kind() == schema.KindText {
				if v.Text() != kept[i] {
					kept[i] = strings.Clone(v.Text())
				}
				v = schema.TextValue(kept[i])
			}
			if args[i], err = targets[i].Fit(v); err != nil {
				return err
			}
		}
		result, err := call.Apply(args)
		if err != nil {
			return err
		}
		if result.Kind() == schema.KindDecimal {
			digits = schema.AppendFormat(digits[:0], result, call.T)
			result = schema.TextValue(backends.Borrow(digits))
		}
		if err := out.set(row, result); err != nil {
			return err
		}
	}
	return nil
}

// resolved caches calls by signature. It starts afresh when full, as types make signatures without end.
var resolved struct {
	sync.Mutex
	calls map[string]*functions.Resolved
	// bytes is the length of all signatures.
	bytes int
}

func resolve(signature string) (*functions.Resolved, error) {
	const mostBytes = 512 << 10
	resolved.Lock()
	defer resolved.Unlock()
	if call := resolved.calls[signature]; call != nil {
		return call, nil
	}
	signature = strings.Clone(signature)
	call, err := functions.Resolve(signature)
	if err != nil {
		return nil, err
	}
	if resolved.calls == nil || resolved.bytes > mostBytes {
		resolved.calls, resolved.bytes = map[string]*functions.Resolved{}, 0
	}
	resolved.bytes += len(signature)
	resolved.calls[signature] = call
	return call, nil
}
