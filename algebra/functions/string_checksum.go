package functions

import (
	"fmt"
	"hash/crc32"
	"strings"

	"kintsugi/algebra"
	"kintsugi/schema"
)

func init() {
	defineStrings(stringFunction{
		name: "crc32", params: "b", native: crc32Form,
		eval: func(_ *algebra.Call, args []schema.Value) (schema.Value, error) {
			return schema.UintValue(uint64(crc32.ChecksumIEEE([]byte(args[0].Text())))), nil
		},
		result: func(_ *Env, _ schema.Type, args []algebra.Expr) schema.Type {
			return nullLike(schema.Type{Base: schema.BigInt, Unsigned: true, Length: 10}, args...)
		},
	})
}

// crcPreamble takes a CRC's register from all zeros to all ones, where MySQL starts it. Zero bytes before it change nothing.
const crcPreamble = "\x62\xf5\x26\x92"

// crc32Form is for PostgreSQL, which has the function only from version 18. A CRC is linear: each of its bits is the parity of
// the message's bits under a fixed mask. The message is padded to the length of the masks, so its type must bound it.
func crc32Form(p algebra.Printer, call *algebra.Call) string {
	const longestMessage = 1024
	length := lengthOf(call.Args[0])
	if p.Engine() != schema.Postgres || !p.AllowsSubquery() || length > longestMessage {
		return ""
	}
	var bits []string
	for place, mask := range crcMasks(len(crcPreamble) + length) {
		bits = append(bits, fmt.Sprintf("((bit_count(padded.bits & X'%x') & 1) << %d)", mask, place))
	}
	// OFFSET 0 has each step computed once. A message past its bound is not cut, so it fails the statement.
	hex := expand(p, "(SELECT encode({0}, 'hex') AS hex OFFSET 0) AS message", call.Args...)
	padded := fmt.Sprintf("(SELECT CAST('x' || repeat('0', %d - length(hex)) || '%x' || hex AS VARBIT) AS bits FROM %s OFFSET 0) AS padded",
		2*length, crcPreamble, hex)
	return castSQL("(SELECT 4294967295 - ("+strings.Join(bits, " + ")+") FROM "+padded+")", p.TypeName(call.T))
}

// crcMasks gives, for each bit of the register, the bits of a message of so many bytes that flip it.
func crcMasks(length int) (masks [32][]byte) {
	for place := range masks {
		masks[place] = make([]byte, length)
	}
	for bit := range 8 {
		register := crc32.IEEETable[1<<bit]
		for at := length - 1; at >= 0; at-- {
			for place := range masks {
				masks[place][at] |= byte(register>>place&1) << bit
			}
			register = crc32.IEEETable[byte(register)] ^ register>>8
		}
	}
	return masks
}
