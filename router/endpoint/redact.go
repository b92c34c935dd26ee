package endpoint

import (
	"log/slog"

	"kintsugi/config"
	"kintsugi/router/activity"
	"kintsugi/schema"
)

// message is an error's text as the account may see it.
func (a *account) message(err error) string {
	if a.Role == config.Admin {
		return err.Error()
	}
	return schema.Redact(err)
}

// shown is a statement's error as the account may see it. What a reader is not shown goes to the log.
func (a *account) shown(err error, connection uint32) error {
	if err == nil || a.message(err) == err.Error() {
		return err
	}
	slog.Info("a reader's error was redacted", "user", a.Name, "connection", connection,
		"error", activity.WithoutPasswords(clip(err.Error(), maxMessage)))
	failure := wireError(err)
	return schema.Code{Number: uint16(failure.Num), State: failure.State}.Errorf("%s; the router's log has the details", a.message(err))
}
