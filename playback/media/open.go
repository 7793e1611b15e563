package media

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// file is an open file, on disk or on a server.
type file struct {
	*io.SectionReader
	location string // after redirects
	close    func() error
}

func (f *file) Close() error { return f.close() }

func isURL(location string) bool {
	return strings.HasPrefix(location, "http://") || strings.HasPrefix(location, "https://")
}

func open(ctx context.Context, location string) (*file, error) {
	if isURL(location) {
		r := &remote{ctx: ctx, url: location}
		if err := r.fetch(0, blockBytes); err != nil {
			return nil, err
		}
		return &file{io.NewSectionReader(r, 0, r.size), r.url, func() error { return nil }}, nil
	}
	size, err := sizeOf(ctx, location)
	if err != nil {
		return nil, err
	}
	f, err := os.Open(location)
	if err != nil {
		return nil, err
	}
	return &file{io.NewSectionReader(f, 0, size), location, f.Close}, nil
}

func sizeOf(ctx context.Context, location string) (int64, error) {
	if isURL(location) {
		// A signed URL is often good for GET alone.
		r := &remote{ctx: ctx, url: location}
		err := r.fetch(0, 1)
		return r.size, err
	}
	info, err := os.Stat(location)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return 0, pathErr.Err // The caller names the file.
	}
	if err != nil {
		return 0, err
	}
	if !info.Mode().IsRegular() {
		return 0, errors.New("not a file: name the playlist, or each MP4")
	}
	return info.Size(), nil
}

// resolve gives the location of something that a playlist names.
func resolve(playlist, uri string) (string, error) {
	ref, err := url.Parse(uri)
	switch {
	case isURL(uri):
		return uri, nil
	case !isURL(playlist):
		if err == nil {
			uri = ref.Path // Otherwise it is a name with a bare % in it.
		}
		return filepath.Join(filepath.Dir(playlist), filepath.FromSlash(uri)), nil
	case err != nil:
		return "", err
	}
	base, err := url.Parse(playlist)
	if err != nil {
		return "", err
	}
	return base.ResolveReference(ref).String(), nil
}

const (
	blockBytes = 256 << 10
	// mostWholeBytes limits a file whose server ignores ranges, which is then held in memory.
	mostWholeBytes = 256 << 20
)

var httpClient = &http.Client{Timeout: time.Minute}

// remote reads a file by range requests, and keeps the last block, since parsers read a few bytes at a time.
type remote struct {
	ctx context.Context
	url string

	size         int64
	block        []byte
	blockAt      int64
	ignoresRange bool
}

func (r *remote) ReadAt(p []byte, at int64) (int, error) {
	if at < r.blockAt || at+int64(len(p)) > r.blockAt+int64(len(r.block)) {
		if err := r.fetch(at, max(blockBytes, int64(len(p)))); err != nil {
			return 0, err
		}
	}
	if n := copy(p, r.block[min(at-r.blockAt, int64(len(r.block))):]); n < len(p) {
		return n, io.ErrUnexpectedEOF
	}
	return len(p), nil
}

func (r *remote) fetch(at, length int64) error {
	request, err := http.NewRequestWithContext(r.ctx, http.MethodGet, r.url, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Range", fmt.Sprintf("bytes=%d-%d", at, at+length-1))
	answer, err := httpClient.Do(request)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK && answer.StatusCode != http.StatusPartialContent {
		return fmt.Errorf("the server answered %s", answer.Status)
	}
	if r.block, err = io.ReadAll(http.MaxBytesReader(nil, answer.Body, mostWholeBytes)); err != nil {
		return err
	}
	r.url, r.ignoresRange = answer.Request.URL.String(), answer.StatusCode == http.StatusOK
	if r.ignoresRange {
		r.blockAt, r.size = 0, int64(len(r.block))
		return nil
	}
	r.blockAt = at
	_, size, _ := strings.Cut(answer.Header.Get("Content-Range"), "/")
	if r.size, err = strconv.ParseInt(size, 10, 64); err != nil {
		return errors.New("the server's Content-Range gives no size")
	}
	return nil
}

// ignoresRanges says whether the file's server sent all of it when asked for a part.
func (f *file) ignoresRanges() bool {
	outer, _, _ := f.Outer()
	r, ok := outer.(*remote)
	return ok && r.ignoresRange && r.size > blockBytes
}
