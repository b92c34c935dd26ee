package testenv

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"kintsugi/schema"
)

// The accounts of every server. The owner may do anything.
const (
	owner  = "app"
	reader = "reader"
	// Password is that of every account.
	Password = "t3st-s3cret"
)

// dataFormat is part of a cached data folder's name. Raise it when a product's initialize changes.
const dataFormat = 1

const startTimeout = 3 * time.Minute

// product is all that differs between the servers.
type product struct {
	engine   schema.Engine
	programs func() (programs, error)
	// account is the system user that runs the server, or nil for the current one.
	account func() (*syscall.Credential, error)
	// initialize fills the server's data folder.
	initialize func(*Server) error
	command    func(*Server) *exec.Cmd
	// kill ends the server and all its connections at once.
	kill syscall.Signal
	// open connects as the owner, in UTC.
	open       func(port int, database string) (*sql.DB, error)
	urlOptions string
	dropSQL    string
	// grantSQL lets the reader read the database that it runs in.
	grantSQL string
	// options are added to the server's command once its data folder is made.
	options []string
	// adjust, where set, changes the data folder before the server first starts on it.
	adjust func(*Server) error
	// configure, where set, writes the server's settings before each start.
	configure func(*Server) error
}

func (p product) with(options ...string) *product {
	p.options = options
	return &p
}

// Server is a running database server, or a pooler.
type Server struct {
	Engine schema.Engine
	Port   int

	product   *product
	programs  programs
	account   *syscall.Credential
	dir       string
	process   *Process
	databases atomic.Int64
	// behind is the server that a pooler stands before.
	behind *Server
}

func newServer(p *product) (_ *Server, err error) {
	s := &Server{Engine: p.engine, product: p}
	if s.programs, err = p.programs(); err != nil {
		return nil, err
	}
	if s.account, err = p.account(); err != nil {
		return nil, err
	}
	if s.dir, err = scratchDir(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.discard()
		}
	}()
	if err := s.fillDataDir(); err != nil {
		return nil, err
	}
	if p.adjust != nil {
		if err := p.adjust(s); err != nil {
			return nil, err
		}
	}
	return s, s.startOnFreePort(p.options...)
}

// scratchDir makes a folder for one server, and removes those that killed test binaries left behind.
func scratchDir() (string, error) {
	const prefix = "kintsugi-server-"
	others, _ := filepath.Glob(filepath.Join(os.TempDir(), prefix+"*"))
	for _, dir := range others {
		var pid int
		if _, err := fmt.Sscanf(filepath.Base(dir), prefix+"%d-", &pid); err == nil && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
			_ = os.RemoveAll(dir)
		}
	}
	return os.MkdirTemp("", fmt.Sprintf("%s%d-", prefix, os.Getpid()))
}

func (s *Server) dataDir() string { return filepath.Join(s.dir, "data") }

// fillDataDir copies an initialized data folder from the cache, which is much quicker than making one.
func (s *Server) fillDataDir() error {
	digest := sha256.Sum256([]byte(s.programs.version))
	template, err := cached(fmt.Sprintf("%s-data-%d-%x", s.Engine, dataFormat, digest[:6]), func(dir string) error {
		if err := s.handOver(); err != nil {
			return err
		}
		if err := s.product.initialize(s); err != nil {
			return err
		}
		return errors.Join(os.CopyFS(dir, os.DirFS(s.dataDir())), os.RemoveAll(s.dataDir()))
	})
	if err != nil {
		return err
	}
	if err := os.CopyFS(s.dataDir(), os.DirFS(template)); err != nil {
		return err
	}
	return errors.Join(os.Chmod(s.dataDir(), 0o700), s.handOver())
}

// handOver gives the server's folder to the system user that runs it.
func (s *Server) handOver() error {
	if s.account == nil {
		return nil
	}
	return filepath.WalkDir(s.dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Chown(path, int(s.account.Uid), int(s.account.Gid))
	})
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := s.programs.command(program, args...)
	cmd.Dir = s.dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.account}
	return cmd
}

// startOnFreePort tries again, because another program may take the port before the server binds it.
func (s *Server) startOnFreePort(extraArgs ...string) (err error) {
	for range 3 {
		if s.Port, err = freePort(); err != nil {
			return err
		}
		if err = s.start(extraArgs...); err == nil {
			return nil
		}
	}
	return err
}

func (s *Server) start(extraArgs ...string) (err error) {
	if s.product.configure != nil {
		if err := s.product.configure(s); err != nil {
			return err
		}
	}
	cmd := s.product.command(s)
	cmd.Args = append(cmd.Args, extraArgs...)
	if s.process, err = spawn(cmd, filepath.Join(s.dir, "server.log"), s.product.kill); err != nil {
		return err
	}
	db, err := s.product.open(s.Port, "")
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	if err := s.process.Await(db.PingContext); err != nil {
		s.Stop()
		return err
	}
	return nil
}

// Stop kills the server, as a crash would. What was committed is there again after Start.
func (s *Server) Stop() {
	if s.process != nil {
		_ = s.process.End(s.product.kill)
		s.process = nil
	}
}

// Start runs a stopped server again, on the same port and data.
func (s *Server) Start(t testing.TB) {
	t.Helper()
	check(t, s.start(s.product.options...))
}

func (s *Server) discard() {
	s.Stop()
	_ = os.RemoveAll(s.dir)
	if s.behind != nil {
		s.behind.discard()
	}
}

// exec runs one statement as the owner, outside any test's database.
func (s *Server) exec(statement string) error {
	db, err := s.product.open(s.Port, "")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	_, err = db.ExecContext(ctx, statement)
	return errors.Join(err, db.Close())
}
