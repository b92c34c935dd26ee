package write

import "kintsugi/schema"

// MySQL's errors for a statement that defines or fills a table.
var (
	errBadDatabase        = schema.Code{Number: 1049, State: "42000"}
	errUnknownTable       = schema.Code{Number: 1051, State: "42S02"}
	errAmbiguous          = schema.Code{Number: 1052, State: "23000"}
	errAllColumns         = schema.Code{Number: 1090, State: "42000"}
	errNoSuchTarget       = schema.Code{Number: 1109, State: "42S02"}
	errNullInColumn       = schema.Code{Number: 1138, State: "22004"}
	errNoSuchKey          = schema.Code{Number: 1176, State: "42000"}
	errWrongUsage         = schema.Code{Number: 1221, State: "HY000"}
	errNotUpdatable       = schema.Code{Number: 1288, State: "HY000"}
	errWrongObject        = schema.Code{Number: 1347, State: "HY000"}
	errViewVariable       = schema.Code{Number: 1351, State: "HY000"}
	errNameTooLong        = schema.Code{Number: 1059, State: "42000"}
	errDuplicateColumn    = schema.Code{Number: 1060, State: "42S21"}
	errDuplicateKeyName   = schema.Code{Number: 1061, State: "42000"}
	errColumnSpecifier    = schema.Code{Number: 1063, State: "42000"}
	errSyntax             = schema.Code{Number: 1064, State: "42000"}
	errTableTwice         = schema.Code{Number: 1066, State: "42000"}
	errInvalidDefault     = schema.Code{Number: 1067, State: "42000"}
	errTwoPrimaryKeys     = schema.Code{Number: 1068, State: "42000"}
	errTooManyKeys        = schema.Code{Number: 1069, State: "42000"}
	errTooManyKeyParts    = schema.Code{Number: 1070, State: "42000"}
	errKeyTooLong         = schema.Code{Number: 1071, State: "42000"}
	errNoKeyColumn        = schema.Code{Number: 1072, State: "42000"}
	errColumnTooLong      = schema.Code{Number: 1074, State: "42000"}
	errAutoColumn         = schema.Code{Number: 1075, State: "42000"}
	errPrefixKey          = schema.Code{Number: 1089, State: "HY000"}
	errCannotDrop         = schema.Code{Number: 1091, State: "42000"}
	errSetTooLarge        = schema.Code{Number: 1097, State: "HY000"}
	errBlobDefault        = schema.Code{Number: 1101, State: "42000"}
	errTableName          = schema.Code{Number: 1103, State: "42000"}
	errColumnTwice        = schema.Code{Number: 1110, State: "42000"}
	errUnknownCharset     = schema.Code{Number: 1115, State: "42000"}
	errTooManyColumns     = schema.Code{Number: 1117, State: "HY000"}
	errRowTooLarge        = schema.Code{Number: 1118, State: "42000"}
	errValueCount         = schema.Code{Number: 1136, State: "21S01"}
	errColumnName         = schema.Code{Number: 1166, State: "42000"}
	errEmptyKeyColumn     = schema.Code{Number: 1167, State: "42000"}
	errBlobKey            = schema.Code{Number: 1170, State: "42000"}
	errNullPrimaryKey     = schema.Code{Number: 1171, State: "42000"}
	errForeignKey         = schema.Code{Number: 1239, State: "42000"}
	errCollationCharset   = schema.Code{Number: 1253, State: "42000"}
	errIndexName          = schema.Code{Number: 1280, State: "42000"}
	errDuplicateLabel     = schema.Code{Number: 1291, State: "HY000"}
	errOnUpdate           = schema.Code{Number: 1294, State: "HY000"}
	errNoDefault          = schema.Code{Number: 1364, State: "HY000"}
	errIllegalLabel       = schema.Code{Number: 1367, State: "22007"}
	errEmptyKeyPart       = schema.Code{Number: 1391, State: "HY000"}
	errScaleTooBig        = schema.Code{Number: 1425, State: "42000"}
	errPrecisionTooBig    = schema.Code{Number: 1426, State: "42000"}
	errScaleOverDigits    = schema.Code{Number: 1427, State: "42000"}
	errDisplayWidth       = schema.Code{Number: 1439, State: "42000"}
	errYearWidth          = schema.Code{Number: 1818, State: "HY000"}
	errForeignKeyName     = schema.Code{Number: 1826, State: "HY000"}
	errForeignKeyNull     = schema.Code{Number: 1830, State: "HY000"}
	errColumnInForeignKey = schema.Code{Number: 1828, State: "HY000"}
	errInvalidSize        = schema.Code{Number: 3013, State: "HY000"}
	errJSONKey            = schema.Code{Number: 3152, State: "42000"}
)

// refuse names what MySQL does and Kintsugi does not, with the way out.
func refuse(what, remedy string) error {
	return schema.ErrUnsupported.Errorf("%s is not supported; %s", what, remedy)
}
