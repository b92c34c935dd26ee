package endpoint

import (
	"errors"
	"io"

	"kintsugi/schema"
)

// localFileRequest opens the packet that asks a client for a file.
const localFileRequest = "\xfb"

// localFile is the file of a LOAD DATA LOCAL, as the client sends it. An empty message ends it.
type localFile struct {
	session *session
	// rewatch watches the socket again, once the file no longer needs it.
	rewatch func()
	unread  []byte
	end     error
}

func (s *session) requestFile(name string) (io.ReadCloser, error) {
	if err := s.conn.FlushBuffer(); err != nil {
		return nil, err
	}
	socket := s.link.socket
	gone := socket.unwatch()
	s.link.put(localFileRequest + s.client.fromUTF8(name))
	return &localFile{session: s, rewatch: func() { socket.watch(gone) }}, nil
}

func (f *localFile) Read(p []byte) (int, error) {
	if len(f.unread) == 0 && f.end == nil {
		link := f.session.link
		var err error
		if f.unread, err = link.receive(f.session.seconds("net_read_timeout")); err != nil {
			f.end = schema.ErrNetRead.Errorf("Got an error reading the file from the client: %v", err)
			f.end = errors.Join(f.end, link.Close())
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
