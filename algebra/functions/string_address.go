package functions

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func init() {
	test := func(name string, params string, passes func(schema.Value) bool) stringFunction {
		return stringFunction{name: name, params: params, result: truthValue, eval: func(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
			return schema.BoolValue(passes(args[0])), nil
		}}
	}
	defineStrings(
		stringFunction{name: "inet_aton", params: "b", result: typed(unsignedType), eval: evalInetAton},
		stringFunction{name: "inet_ntoa", params: "i", result: generated(fixedLength(31)), eval: evalInetNtoa, mysql: inConnectionCollation},
		stringFunction{name: "inet6_aton", params: "b", result: generatedIn(0, fixedLength(16)), eval: evalInet6Aton},
		stringFunction{name: "inet6_ntoa", params: "v", result: generated(fixedLength(39)), eval: evalInet6Ntoa, mysql: inConnectionCollation},
		test("is_ipv4", "b", func(v schema.Value) bool { return parseAddress(v.Text()).Is4() }),
		test("is_ipv6", "b", func(v schema.Value) bool { return parseAddress(v.Text()).Is6() }),
		test("is_ipv4_mapped", "v", func(v schema.Value) bool { return packedAddress(v).Is4In6() }),
		test("is_ipv4_compat", "v", func(v schema.Value) bool { return embeddedAddress(packedAddress(v)) > 1 }),
		stringFunction{name: "is_uuid", params: "b", result: jsonTruth, eval: func(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
			return schema.BoolValue(uuidPattern.MatchString(args[0].Text())), nil
		}},
		stringFunction{name: "uuid_to_bin", params: "b?i", seesNull: true, result: generatedIn(0, fixedLength(16)), eval: evalUUIDToBin},
		stringFunction{name: "bin_to_uuid", params: "b?i", seesNull: true, result: generated(fixedLength(36)), eval: evalBinToUUID, mysql: inConnectionCollation},
	)
}

// evalInetAton takes short forms too: the last number is always the last byte.
func evalInetAton(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
	parts := strings.SplitN(args[0].Text(), ".", 4)
	var packed [4]byte
	for i, part := range parts {
		n, err := strconv.ParseUint("0"+part, 10, 8)
		if i == len(parts)-1 {
			i = 3
		}
		if err != nil || i == 3 && part == "" {
			return schema.Value{}, nil
		}
		packed[i] = byte(n)
	}
	return schema.UintValue(uint64(binary.BigEndian.Uint32(packed[:]))), nil
}

func dotted(n uint32) string {
	return netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint32(nil, n))).String()
}

func evalInetNtoa(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	if args[0].Uint() > math.MaxUint32 {
		return schema.Value{}, nil
	}
	return stringResult(call, dotted(uint32(args[0].Uint())))
}

var dottedEnd = regexp.MustCompile(`(^|:)(\d{1,3})\.(\d{1,3})\.(\d{1,3})\.(\d{1,3})$`)

// parseAddress takes leading zeros in a dotted address, and no zone, unlike Go.
func parseAddress(text string) netip.Addr {
	if found := dottedEnd.FindStringSubmatch(text); found != nil {
		text = strings.TrimSuffix(text, found[0]) + found[1] + strings.Join(algebra.Map(found[2:], func(digits string) string {
			return strings.TrimLeft(digits[:len(digits)-1], "0") + digits[len(digits)-1:]
		}), ".")
	}
	address, _ := netip.ParseAddr(text)
	if address.Zone() != "" {
		return netip.Addr{}
	}
	return address
}

func packedAddress(v schema.Value) (address netip.Addr) {
	if v.Kind() == schema.KindBytes {
		address, _ = netip.AddrFromSlice([]byte(v.Text()))
	}
	return address
}

// embeddedAddress is the last four bytes of an IPv6 address whose others are zero, or else 0.
func embeddedAddress(address netip.Addr) uint32 {
	if packed := address.As16(); address.Is6() && [12]byte(packed[:12]) == [12]byte{} {
		return binary.BigEndian.Uint32(packed[12:])
	}
	return 0
}

func evalInet6Aton(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	address := parseAddress(args[0].Text())
	return decodedResult(call, address.AsSlice(), address.IsValid())
}

func evalInet6Ntoa(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	address := packedAddress(args[0])
	if n := embeddedAddress(address); n > math.MaxUint16 {
		return stringResult(call, "::"+dotted(n))
	}
	text := address.String()
	if address.Is6() && !strings.Contains(text, "::") {
		// MySQL shortens even a single group of zeros.
		if before, after, found := strings.Cut(":"+text+":", ":0:"); found {
			text = strings.TrimPrefix(before, ":") + "::" + strings.TrimSuffix(after, ":")
		}
	}
	return decodedResult(call, []byte(text), address.IsValid())
}

const dashedUUID = `[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`

var (
	uuidPattern     = regexp.MustCompile(`^([[:xdigit:]]{32}|` + dashedUUID + `|\{` + dashedUUID + `\})$`)
	uuidPunctuation = strings.NewReplacer("-", "", "{", "", "}", "")
)

func notUUID(call *algebra.Call, text string) error {
	return schema.ErrWrongValueForType.Errorf("Incorrect string value: '%.128s' for function %s",
		strings.ToValidUTF8(text, "?"), call.Fn.Name)
}

func evalUUIDToBin(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	if args[0].IsNull() {
		return schema.Value{}, nil
	}
	raw, err := hex.DecodeString(uuidPunctuation.Replace(args[0].Text()))
	if err != nil || !uuidPattern.MatchString(args[0].Text()) {
		return schema.Value{}, notUUID(call, args[0].Text())
	}
	if optionalCount(args, 1, 0) != 0 {
		raw = slices.Concat(raw[6:8], raw[4:6], raw[:4], raw[8:])
	}
	return stringResult(call, string(raw))
}

func evalBinToUUID(call *algebra.Call, args []schema.Value) (schema.Value, error) {
	if args[0].IsNull() {
		return schema.Value{}, nil
	}
	raw := []byte(args[0].Text())
	if len(raw) != 16 {
		return schema.Value{}, notUUID(call, args[0].Text())
	}
	if optionalCount(args, 1, 0) != 0 {
		raw = slices.Concat(raw[4:8], raw[2:4], raw[:2], raw[8:])
	}
	return stringResult(call, strings.Join(algebra.Map([][]byte{raw[:4], raw[4:6], raw[6:8], raw[8:10], raw[10:]}, hex.EncodeToString), "-"))
}
