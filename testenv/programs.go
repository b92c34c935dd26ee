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
	// env is added to the programs' environment.
	env []string
}

func (p programs) path(name string) string { return filepath.Join(p.dir, name) }

func (p programs) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(p.path(name), args...)
	cmd.Env = append(os.Environ(), p.env...)
	return cmd
}

// requirement says how to find a product's programs, or else to install them.
type requirement struct {
	title    string
	folder   string
	server   string
	others   []string
	version  *regexp.Regexp
	packages []string
	// versionArgs make the server print its version, where --version does not.
	versionArgs []string
	// fromDebian says that the packages are Debian's, and not conda-forge's.
	fromDebian bool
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
	install, bin := r.install, "bin"
	if r.fromDebian {
		install, bin = r.unpack, "usr/sbin"
	}
	prefix, err := cached(r.folder, install)
	if err != nil {
		return programs{}, err
	}
	found, ok := r.foundIn(filepath.Join(prefix, bin))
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
	found := programs{dir: filepath.Dir(server)}
	if r.fromDebian {
		libraries, _ := filepath.Glob(found.path("../lib/*-linux-gnu"))
		found.env = []string{"LD_LIBRARY_PATH=" + strings.Join(libraries, ":")}
	}
	if r.versionArgs == nil {
		r.versionArgs = []string{"--version"}
	}
	version, err := found.command(r.server, r.versionArgs...).Output()
	if err != nil || !r.version.Match(version) {
		return programs{}, false
	}
	found.version = string(version)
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

// unpack does not install the packages, which would start a service and put MariaDB's programs in the place of MySQL's.
func (r requirement) unpack(prefix string) error {
	downloads := filepath.Join(prefix, "downloads")
	if err := os.MkdirAll(downloads, 0o755); err != nil {
		return err
	}
	download := exec.Command("apt-get", append([]string{"download", "--quiet"}, r.packages...)...)
	download.Dir = downloads
	if err := run(download); err != nil {
		return fmt.Errorf("%s is %w: put %s on PATH, or run apt-get update on Debian 12 and the tests fetch it (%w)",
			r.title, errNotInstalled, r.server, err)
	}
	files, _ := filepath.Glob(filepath.Join(downloads, "*.deb"))
	for _, file := range files {
		if err := run(exec.Command("dpkg", "--extract", file, prefix)); err != nil {
			return err
		}
	}
	return os.RemoveAll(downloads)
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
