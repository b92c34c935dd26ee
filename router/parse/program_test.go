package parse

import "testing"

func TestSplitKeepsAProgramWhole(t *testing.T) {
	for _, program := range []string{
		"CREATE FUNCTION f() RETURNS INT RETURN IF(a, 1, CASE WHEN b THEN 2 END)",
		"CREATE DEFINER=`a`@`%` PROCEDURE p() l: BEGIN DECLARE EXIT HANDLER FOR 1062 BEGIN END; DELETE FROM t; END l",
		"CREATE DEFINER=CURRENT_USER() PROCEDURE p(begin INT) BEGIN SELECT begin, end FROM t; SELECT CASE 1 WHEN 1 THEN 2 END; END",
		"CREATE TRIGGER t BEFORE INSERT ON u FOR EACH ROW IF NEW.a THEN DELETE FROM t; BEGIN DELETE FROM u; END; END IF",
		"CREATE PROCEDURE p() REPEAT DELETE FROM t; UNTIL TRUE END REPEAT",
		"ALTER EVENT e DO BEGIN WHILE a DO DELETE FROM t; END WHILE; DELETE FROM u; END",
		"/*!50003 CREATE*/ /*!50017 DEFINER=a@b*/ /*!50003 TRIGGER t AFTER DELETE ON u FOR EACH ROW BEGIN DELETE FROM t; END */",
	} {
		for _, next := range []string{"", "BEGIN; SELECT 1", "SELECT 1; CREATE PROCEDURE q() IF a THEN SELECT 1; END IF"} {
			first, rest := Split(program+"; "+next, Mode{})
			if first != program || rest != next {
				t.Errorf("%s\nwas cut into %q and %q", program, first, rest)
			}
		}
		parsed, err := Statement(program, Mode{})
		if err != nil || parsed.Program == nil {
			t.Errorf("%s: %v", program, err)
		}
	}
	const unfinished = "CREATE PROCEDURE p() BEGIN SELECT 1; DELETE FROM t"
	first, _ := Split(unfinished, Mode{})
	if _, err := Statement(first, Mode{}); first != unfinished || err == nil {
		t.Errorf("an unfinished body was cut to %q, with error %v", first, err)
	}
}
