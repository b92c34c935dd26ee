package ddl

import "kintsugi/schema"

// refuse names what MySQL does and Kintsugi does not, with the way out.
func refuse(what, remedy string) error {
	return schema.ErrUnsupported.Errorf("%s is not supported; %s", what, remedy)
}

func unknownColumn(name, place string) error {
	return schema.ErrBadField.Errorf("Unknown column '%s' in '%s'", name, place)
}

// errPartitions is a warning.
var errPartitions = schema.ErrUnsupported.Errorf("partitions are left out; the table takes every row, and its placement spreads them")
