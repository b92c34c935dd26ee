package storage

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"kintsugi/config"
)

const (
	// attempts bounds the tries of one request, and the requests that bring no byte of one read.
	attempts = 3
	// silence is how long a server may send nothing.
	silence = 30 * time.Second
)

type s3Store struct{ client minio.Core }

// NewTransport reaches only the address of each request: it takes no proxy from the environment.
func NewTransport() *http.Transport {
	return &http.Transport{
		DialContext:         (&net.Dialer{Timeout: silence}).DialContext,
		TLSHandshakeTimeout: silence, ResponseHeaderTimeout: silence, IdleConnTimeout: time.Minute, MaxIdleConnsPerHost: 32,
		DisableCompression: true,
	}
}

// openS3 uses the given keys or none. It looks for no others, in the environment, in files or at a metadata address.
func openS3(server *config.S3) (Store, error) {
	endpoint, err := url.Parse(server.Endpoint)
	if err != nil {
		return nil, err
	}
	client, err := minio.NewCore(endpoint.Host, &minio.Options{
		Creds:  credentials.NewStaticV4(server.AccessKey, server.SecretKey, server.SessionToken),
		Secure: endpoint.Scheme == "https", Region: cmp.Or(server.Region, "us-east-1"),
		Transport: NewTransport(), MaxRetries: attempts,
	})
	if err != nil {
		return nil, err
	}
	client.SetS3EnableDualstack(false)
	return s3Store{*client}, nil
}

func bucketAndKey(name string) (bucket, key string) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(name, config.S3Scheme), "/")
	return bucket, key
}

func s3Error(ctx context.Context, name string, err error) error {
	response := minio.ToErrorResponse(err)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case response.StatusCode == http.StatusPreconditionFailed:
		return errChanged(name)
	case response.StatusCode == http.StatusForbidden:
		return &Error{Name: name, Reason: strings.TrimSuffix(err.Error(), ".") + "; check the keys and the region under s3 in the topology"}
	}
	return &Error{Name: name, Reason: err.Error(), Missing: response.Code == minio.NoSuchKey}
}

func (s s3Store) List(ctx context.Context, root string, pattern Pattern) ([]Object, error) {
	bucket, folder := bucketAndKey(root)
	prefix := folder
	if pattern != "" && folder != "" {
		prefix += "/"
	}
	var found []Object
	for info := range s.client.ListObjectsIter(ctx, bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		if info.Err != nil {
			return nil, s3Error(ctx, root, info.Err)
		}
		name := config.S3Scheme + bucket + "/" + info.Key
		if !Within(name, root) || strings.HasSuffix(name, "/") {
			continue
		}
		below := strings.TrimPrefix(name[len(root):], "/")
		if err := refuseTableFormat(root, below); err != nil {
			return nil, err
		}
		if below == "" || pattern.Matches(below) {
			found = append(found, Object{Name: name, Size: info.Size, Version: strings.Trim(info.ETag, `"`)})
		}
	}
	// A listing that is cancelled may just end.
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	sortByName(found)
	return found, nil
}

func (s s3Store) Stat(ctx context.Context, name string) (Object, error) {
	bucket, key := bucketAndKey(name)
	info, err := s.client.StatObject(ctx, bucket, key, minio.StatObjectOptions{})
	if err != nil {
		return Object{}, s3Error(ctx, name, err)
	}
	return Object{Name: name, Size: info.Size, Version: info.ETag}, nil
}

func (s s3Store) Read(ctx context.Context, o Object, offset, length int64) (io.ReadCloser, error) {
	return &s3Reader{ctx: ctx, client: s.client, object: o, offset: offset, end: offset + length}, nil
}

// s3Reader asks for the rest of its bytes again when an answer breaks off.
type s3Reader struct {
	ctx         context.Context
	client      minio.Core
	object      Object
	offset, end int64
	// body is nil between two requests. Abort ends its request.
	body  io.ReadCloser
	abort context.CancelFunc
}

func (r *s3Reader) Read(p []byte) (int, error) {
	if r.offset == r.end {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), r.end-r.offset)]
	var failure error
	for range attempts {
		if r.body == nil {
			if err := r.request(); err != nil {
				return 0, err
			}
		}
		watchdog := time.AfterFunc(silence, r.abort)
		n, err := r.body.Read(p)
		watchdog.Stop()
		r.offset += int64(n)
		if err != nil {
			_ = r.Close() // The connection is of no more use.
		}
		if n > 0 || err == nil {
			return n, nil
		}
		failure = err
	}
	return 0, s3Error(r.ctx, r.object.Name, errors.New("the server's answer broke off: "+failure.Error()))
}

func (r *s3Reader) request() error {
	var options minio.GetObjectOptions
	if err := options.SetRange(r.offset, r.end-1); err != nil {
		return s3Error(r.ctx, r.object.Name, err)
	}
	bucket, key := bucketAndKey(r.object.Name)
	ctx, abort := context.WithCancel(r.ctx)
	body, info, _, err := r.client.GetObject(ctx, bucket, key, options)
	if err != nil {
		abort()
		return s3Error(r.ctx, r.object.Name, err)
	}
	r.body, r.abort = body, abort
	r.object.Version = cmp.Or(r.object.Version, info.ETag)
	if info.ETag != r.object.Version || info.Size != r.end-r.offset {
		return errors.Join(errChanged(r.object.Name), r.Close())
	}
	return nil
}

func (r *s3Reader) Close() error {
	if r.body == nil {
		return nil
	}
	defer r.abort()
	body := r.body
	r.body = nil
	return body.Close()
}

func (s s3Store) Put(ctx context.Context, name, from string) error {
	bucket, key := bucketAndKey(name)
	if _, err := s.client.FPutObject(ctx, bucket, key, from, minio.PutObjectOptions{}); err != nil {
		return s3Error(ctx, name, err)
	}
	return nil
}

func (s s3Store) Remove(ctx context.Context, name string) error {
	bucket, key := bucketAndKey(name)
	if err := s.client.RemoveObject(ctx, bucket, key, minio.RemoveObjectOptions{}); err != nil {
		return s3Error(ctx, name, err)
	}
	return nil
}
