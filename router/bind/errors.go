package bind

import "kintsugi/schema"

var (
	errUnknownDatabase   = schema.Code{Number: 1049, State: "42000"}
	errUnknownTable      = schema.Code{Number: 1051, State: "42S02"}
	errAmbiguous         = schema.Code{Number: 1052, State: "23000"}
	errNotGrouped        = schema.Code{Number: 1055, State: "42000"}
	errCannotGroup       = schema.Code{Number: 1056, State: "42000"}
	errDuplicateColumn   = schema.Code{Number: 1060, State: "42S21"}
	errDuplicateAlias    = schema.Code{Number: 1066, State: "42000"}
	errNoTables          = schema.Code{Number: 1096, State: "HY000"}
	errTableNotInScope   = schema.Code{Number: 1109, State: "42S02"}
	errGroupFunction     = schema.Code{Number: 1111, State: "HY000"}
	errRowWidth          = schema.Code{Number: 1136, State: "21S01"}
	errNotAggregated     = schema.Code{Number: 1140, State: "42000"}
	errUnionWidth        = schema.Code{Number: 1222, State: "21000"}
	errMisplacedOption   = schema.Code{Number: 1234, State: "42000"}
	errOperandColumns    = schema.Code{Number: 1241, State: "21000"}
	errIllegalReference  = schema.Code{Number: 1247, State: "42S22"}
	errDerivedAlias      = schema.Code{Number: 1248, State: "42000"}
	errTableInUnionOrder = schema.Code{Number: 1250, State: "42000"}
	errCollationCharset  = schema.Code{Number: 1253, State: "42000"}
	errInvalidText       = schema.Code{Number: 1300, State: "HY000"}
	errNoSuchFunction    = schema.Code{Number: 1305, State: "42000"}
	errColumnList        = schema.Code{Number: 1353, State: "HY000"}
	errNoDefault         = schema.Code{Number: 1364, State: "HY000"}
	errIllegalValue      = schema.Code{Number: 1367, State: "22007"}
	errTooBigScale       = schema.Code{Number: 1425, State: "42000"}
	errTooBigPrecision   = schema.Code{Number: 1426, State: "42000"}
	errScaleOverDigits   = schema.Code{Number: 1427, State: "42000"}
	errAggregateInOrder  = schema.Code{Number: 3029, State: "HY000"}
	errDistinctOrder     = schema.Code{Number: 3065, State: "HY000"}
	errRecursiveUnion    = schema.Code{Number: 3573, State: "HY000"}
	errRecursiveOrder    = schema.Code{Number: 3574, State: "HY000"}
	errRecursiveGrouping = schema.Code{Number: 3575, State: "HY000"}
	errNoSuchWindow      = schema.Code{Number: 3579, State: "HY000"}
	errWindowCycle       = schema.Code{Number: 3580, State: "HY000"}
	errWindowPartition   = schema.Code{Number: 3581, State: "HY000"}
	errWindowFrameBase   = schema.Code{Number: 3582, State: "HY000"}
	errWindowOrder       = schema.Code{Number: 3583, State: "HY000"}
	errFrameStart        = schema.Code{Number: 3584, State: "HY000"}
	errFrameEnd          = schema.Code{Number: 3585, State: "HY000"}
	errFrameIllegal      = schema.Code{Number: 3586, State: "HY000"}
	errRangeKey          = schema.Code{Number: 3587, State: "HY000"}
	errRangeTemporal     = schema.Code{Number: 3588, State: "HY000"}
	errRangeNumeric      = schema.Code{Number: 3589, State: "HY000"}
	errWindowTwice       = schema.Code{Number: 3591, State: "HY000"}
	errWindowPosition    = schema.Code{Number: 3592, State: "HY000"}
	errWindowContext     = schema.Code{Number: 3593, State: "HY000"}
	errWindowAlias       = schema.Code{Number: 3594, State: "HY000"}
	errGroupingArgument  = schema.Code{Number: 3602, State: "HY000"}
	errComputedDefault   = schema.Code{Number: 3773, State: "HY000"}
	errEmptyRow          = schema.Code{Number: 3942, State: "HY000"}
	errNoTimestamp       = schema.Code{Number: 3998, State: "HY000"}
	errManyWindows       = schema.Code{Number: 4158, State: "HY000"}
)

func unsupported(what, remedy string) error {
	return schema.ErrUnsupported.Errorf("%s is not supported; %s", what, remedy)
}

func wrongWidth(want int) error {
	return errOperandColumns.Errorf("Operand should contain %d column(s)", want)
}
