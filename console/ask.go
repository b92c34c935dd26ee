package console

import (
	"fmt"
	"net/http"

	"kintsugi/client"
)

type answer struct {
	grid
	Error string `json:"error,omitempty"`
}

// ask runs the page's own statements, such as those that list the tables. They have a connection apart from the editor's,
// so they neither wait for its query nor join its transaction. Each runs whether or not the one before has failed.
func (c *Console) ask(w http.ResponseWriter, v visit) {
	var statements []string
	if !receive(w, v.Request, &statements) {
		return
	}
	conn, err := v.tab.db.Conn(v.Context())
	if err != nil {
		refuse(w, http.StatusServiceUnavailable, errorText(err))
		return
	}
	defer func() { _ = conn.Close() }()
	answers := make([]answer, len(statements))
	room := answerBytes
	for i, statement := range statements {
		kept := keptRows{room: room}
		err := client.Read(v.Context(), conn, statement, kept.printerFor)
		if err == nil && int64(len(kept.rows)) < kept.count {
			err = fmt.Errorf("the answer takes more than %d MiB; read it through a MySQL client", answerBytes>>20)
		}
		if err != nil {
			answers[i].Error = errorText(err)
			continue
		}
		answers[i].grid = kept.first(len(kept.rows))
		room -= kept.size
	}
	reply(w, http.StatusOK, answers)
}
