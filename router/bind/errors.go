package bind

import "kintsugi/schema"

func unsupported(what, remedy string) error {
	return schema.ErrUnsupported.Errorf("%s is not supported; %s", what, remedy)
}

func wrongWidth(want int) error {
	return schema.ErrOperandColumns.Errorf("Operand should contain %d column(s)", want)
}
