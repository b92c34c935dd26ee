package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
)

var errNotInstalled = errors.New("not installed")

// programs is an installation of a product.
type programs struct {
	dir string
	// version is what the server prints of itself.
	version string
}

func (p programs) path(name string) string { return filepath.Join(p.dir, name) }

// requirement says how to find a product's programs, or else to install them.
type requirement struct {
	title    string
	folder   string
	server   string
	others   []string
	version  *regexp.Regexp
	packages []string
	// usualDirs lists where the programs may lie outside PATH.
	usualDirs func() []string
}

func (r requirement) find() (programs, error) {
	dirs := filepath.SplitList(os.Getenv("PATH"))
	if r.usualDirs != nil {
		dirs = append(dirs, r.usualDirs()...)
	}
	for _, dir := range dirs {
		if found, ok := r.foundIn(dir); ok {
			return found, nil
		}
	}
	prefix, err := cached(r.folder, r.install)
	if err != nil {
		return programs{}, err
	}
	found, ok := r.foundIn(filepath.Join(prefix, "bin"))
	if !ok {
		return programs{}, fmt.Errorf("%s in %s does not run; delete that folder to install it again", r.title, prefix)
	}
	return found, nil
}

func (r requirement) foundIn(dir string) (programs, bool) {
	server, err := filepath.EvalSymlinks(filepath.Join(dir, r.server))
	if err != nil {
		return programs{}, false
	}
	version, err := exec.Command(server, "--version").Output()
	if err != nil || !r.version.Match(version) {
		return programs{}, false
	}
	found := programs{dir: filepath.Dir(server), version: string(version)}
	for _, name := range r.others {
		if _, err := exec.LookPath(found.path(name)); err != nil {
			return programs{}, false
		}
	}
	return found, true
}

func (r requirement) install(prefix string) error {
	micromamba, err := exec.LookPath("micromamba")
	if err != nil {
		return fmt.Errorf("%s is %w: put %s and %s on PATH, or install micromamba and the tests fetch %s from conda-forge",
			r.title, errNotInstalled, r.server, strings.Join(r.others, ", "), strings.Join(r.packages, " "))
	}
	args := []string{"create", "--yes", "--quiet", "--prefix", prefix, "--channel", "conda-forge"}
	return run(exec.Command(micromamba, append(args, r.packages...)...))
}

func run(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}

// cacheDir holds installed programs and initialized data folders.
func cacheDir() (string, error) {
	if dir := os.Getenv("KINTSUGI_TEST_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	if os.Geteuid() == 0 {
		// PostgreSQL runs as another user then, who cannot enter root's home.
		return "/var/cache/kintsugi-test", nil
	}
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "kintsugi-test"), err
}

// cached is the path of a folder in the cache. The first test binary to ask builds it, while the others wait.
func cached(name string, build func(dir string) error) (string, error) {
	root, err := cacheDir()
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(root, 0o755); err != nil {
		return "", err
	}
	dir := filepath.Join(root, name)
	lock, err := os.Create(dir + ".lock")
	if err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	complete := filepath.Join(dir, ".complete")
	if _, err := os.Stat(complete); err == nil {
		return dir, nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := build(dir); err != nil {
		return "", err
	}
	return dir, os.WriteFile(complete, nil, 0o644)
}
