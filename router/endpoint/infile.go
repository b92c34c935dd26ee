package endpoint

import (
	"errors"
	"io"
	"time"

	"kintsugi/schema"
)

// localFileRequest opens the packet that asks a client for a file.
const localFileRequest = "\xfb"

// localFile is the file of a LOAD DATA LOCAL, as the client sends it. An empty message ends it.
type localFile struct {
	link    *link
	timeout time.Duration
	// rewatch watches the socket again, once the file no longer needs it.
	rewatch func()
	unread  []byte
	end     error
}

func (c *connection) RequestFile(name string) (io.ReadCloser, error) {
	if err := c.conn.FlushBuffer(); err != nil {
		return nil, err
	}
	socket, options := c.link.socket, c.session.Options()
	cancel := socket.unwatch()
	c.link.put(localFileRequest + options.Client.FromUTF8(name))
	return &localFile{link: c.link, timeout: options.ReadTimeout, rewatch: func() { socket.watch(cancel) }}, nil
}

func (f *localFile) Read(p []byte) (int, error) {
	if len(f.unread) == 0 && f.end == nil {
		var err error
		f.unread, err = f.link.receive(f.timeout)
		if err != nil {
			f.end = schema.ErrNetRead.Errorf("Got an error reading the file from the client: %v", err)
			f.end = errors.Join(f.end, f.link.Close())
		} else if len(f.unread) == 0 {
			f.end = io.EOF
			f.rewatch()
		}
	}
	n := copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, f.end
}

// Close reads what is left, since a client takes no reply before it has sent all.
func (f *localFile) Close() error {
	_, err := io.Copy(io.Discard, f)
	return err
}
