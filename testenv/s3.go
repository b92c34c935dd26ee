package testenv

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// S3AccessKey goes with Password.
const S3AccessKey = "kintsugi"

var seaweedFS = sync.OnceValues(requirement{
	title: "SeaweedFS", folder: "seaweedfs-4.18", server: "weed", packages: []string{"seaweedfs=4.18"},
	version: regexp.MustCompile(` 4\.\d+ `), versionArgs: []string{"version"},
}.find)

var pyIceberg = sync.OnceValues(requirement{
	title: "PyIceberg", folder: "pyiceberg-0.11", server: "python3", packages: []string{"pyiceberg=0.11", "pyarrow", "sqlalchemy"},
	version:     regexp.MustCompile(`^0\.11\.`),
	versionArgs: []string{"-c", "import importlib.metadata as m; m.version('pyarrow'); m.version('sqlalchemy'); print(m.version('pyiceberg'))"},
}.find)

// PyIceberg is a Python that has PyIceberg and PyArrow.
func PyIceberg(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	found, err := pyIceberg()
	check(t, err)
	return exec.Command(filepath.Join(found.dir, "python3"), args...)
}

// S3 is a SeaweedFS server with an empty bucket, lake. It wants signed requests.
type S3 struct {
	// Address is its host and port.
	Address string
	Client  *minio.Client
}

// NewS3 starts a server that ends with the test.
func NewS3(t testing.TB) *S3 {
	t.Helper()
	found, err := seaweedFS()
	check(t, err)
	dir, port := t.TempDir(), FreePort(t)
	accounts := fmt.Sprintf(`{"identities": [{"name": "owner", "credentials": [{"accessKey": %q, "secretKey": %q}], `+
		`"actions": ["Admin", "Read", "Write", "List"]}]}`, S3AccessKey, Password)
	check(t, os.WriteFile(filepath.Join(dir, "accounts.json"), []byte(accounts), 0o600))
	args := []string{
		"-logtostderr", "server", "-ip=127.0.0.1", "-dir=.", "-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=64",
		"-volume.max=30", "-volume.minFreeSpace=0", "-filer.localSocket=filer.sock", "-s3", "-s3.config=accounts.json", "-s3.localSocket=s3.sock",
		"-s3.port.iceberg=0", fmt.Sprint("-s3.port=", port),
	}
	for _, name := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc"} {
		args = append(args, fmt.Sprintf("-%s=%d", name, FreePort(t)))
	}
	cmd := found.command("weed", args...)
	cmd.Dir = dir
	s := &S3{Address: loopback(port)}
	s.Client, err = minio.New(s.Address, &minio.Options{
		Creds: credentials.NewStaticV4(S3AccessKey, Password, ""), Region: "us-east-1", MaxRetries: 1,
	})
	check(t, err)
	check(t, Spawn(t, cmd).Await(func(ctx context.Context) error {
		_ = s.Client.MakeBucket(ctx, "lake", minio.MakeBucketOptions{}) // An earlier try may have made it.
		// An object of some size is stored only once a volume is ready.
		const size = 1 << 16
		_, err := s.Client.PutObject(ctx, "lake", "ready", strings.NewReader(strings.Repeat("x", size)), size, minio.PutObjectOptions{})
		return err
	}))
	check(t, s.Client.RemoveObject(t.Context(), "lake", "ready", minio.RemoveObjectOptions{}))
	return s
}

// Upload copies all files below a folder to the bucket, under a prefix.
func (s *S3) Upload(t testing.TB, folder, prefix string) {
	t.Helper()
	check(t, filepath.WalkDir(folder, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			_, err = s.Client.FPutObject(t.Context(), "lake", prefix+strings.TrimPrefix(path, folder), path, minio.PutObjectOptions{})
		}
		return err
	}))
}

// S3Keys is a topology's s3 for a server at an address.
func S3Keys(address string) string {
	return fmt.Sprintf("{endpoint: \"http://%s\", access_key: %s, secret_key: %q}", address, S3AccessKey, Password)
}
