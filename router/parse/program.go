package parse

import (
	"strings"

	"vitess.io/vitess/go/vt/sqlparser"

	"kintsugi/schema"
)

// Program is the head of a statement that defines or drops a trigger, a routine or an event. Its body is not read.
type Program struct {
	// Verb and Kind are in upper case, as CREATE and TRIGGER.
	Verb, Kind, Name string
	IfExists         bool
}

var programKinds = wordSet("trigger procedure function event")

// programOf returns nil for any other statement.
func programOf(sql string, mode Mode) *Program {
	// Most statements are told by their first letter.
	if sql == "" || isNameByte(sql[0]) && !strings.Contains("cCaAdD", sql[:1]) {
		return nil
	}
	s := newScanner(sql, mode)
	verb := s.next().word
	if verb != "create" && verb != "alter" && verb != "drop" {
		return nil
	}
	t := s.next()
	if t.word == "definer" {
		s.next() // the equals sign
		s.next() // the user
		t = s.next()
		for t.kind == sqlparser.AT_ID || t.word == "(" || t.word == ")" {
			t = s.next()
		}
	}
	if !programKinds[t.word] {
		return nil
	}
	program := &Program{Verb: strings.ToUpper(verb), Kind: strings.ToUpper(t.word)}
	t = s.next()
	for t.word == "if" || t.word == "not" || t.word == "exists" {
		program.IfExists = true
		t = s.next()
	}
	program.Name = t.value
	if s.next().word == "." {
		program.Name += "." + s.next().value
	}
	return program
}

func readProgram(program *Program, sql string, mode Mode) (*Parsed, error) {
	end, balanced := programEnd(sql, mode)
	switch {
	case !balanced:
		return nil, schema.ErrSyntax.Errorf("You have an error in your SQL syntax: the body of %s %s has no end; "+
			"send it whole, as after DELIMITER, and quote any name that is spelled BEGIN", program.Kind, program.Name)
	case program.Name == "" || strings.Trim(sql[end:], "; \t\r\n") != "":
		return nil, syntaxError(sql, end)
	}
	return &Parsed{AST: &sqlparser.CreateProcedure{}, Program: program}, nil
}

var (
	// endedByName lists the compound statements whose END repeats their word.
	endedByName = wordSet("if case loop while repeat")
	// startNoStatement has reserved words that start no statement. Before them, BEGIN is a name.
	startNoStatement = wordSet("from as and or is not in between like into where then on asc for before")
)

// programEnd finds where the definition of a stored program ends, though its body may hold semicolons.
// No statement of the body must be taken for one of the client's. If the blocks do not balance, it takes the whole text.
func programEnd(sql string, mode Mode) (end int, balanced bool) {
	s := newScanner(sql, mode)
	blocks, parentheses := 0, 0
	// A body such as IF a THEN b; c; END IF needs no block. So the end is known only once no such END can follow.
	end = -1
	var last, beforeLast token
	for {
		t := s.next()
		if t.kind == sqlparser.LEX_ERROR && s.peek(0) == ':' {
			s.at++ // It follows a label.
			continue
		}
		startsStatement := t.word == "(" || t.kind == sqlparser.ID || t.word != "" && isNameByte(t.word[0])
		if last.word == "begin" && parentheses == 0 && startsStatement && !startNoStatement[t.word] {
			blocks++
		}
		if last.word == "end" {
			closes := beforeLast.word == ";" || beforeLast.word == "begin"
			switch {
			case blocks == 0 && (closes || t.word == "repeat") && endedByName[t.word]:
				end = -1
			case blocks > 0 && closes && !endedByName[t.word]:
				blocks--
			}
		}
		switch {
		case t.kind == 0 || t.kind == sqlparser.LEX_ERROR:
			if end >= 0 {
				return end, true
			}
			return len(sql), blocks == 0 && t.kind == 0
		case t.word == "(":
			parentheses++
		case t.word == ")":
			parentheses--
		case t.word == ";" && blocks == 0 && !s.inVersionComment:
			if end < 0 {
				end = t.start
			}
			if programOf(sql[t.end:], mode) != nil {
				return end, true
			}
		}
		last, beforeLast = t, last
	}
}
