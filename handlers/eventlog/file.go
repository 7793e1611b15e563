package eventlog

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Files is how many files a log is kept in, the one being written included.
const Files = 10

// LeastBytes is the least that a log may be limited to, so that any one write fits in a file.
const LeastBytes = Files * (QueueBytes + longestLine)

// Open gives the destination at path, without waiting. A file is rotated, and its oldest parts are deleted
// to keep within maxBytes. A device or a pipe is only written to, and "-" is standard output.
func Open(path string, maxBytes int64) (io.WriteCloser, error) {
	info, err := os.Stat(path)
	stdout, _ := os.Stdout.Stat() // It may be closed, and is then the same as no file.
	switch {
	case path == "-" || err == nil && os.SameFile(info, stdout):
		signal.Ignore(syscall.SIGPIPE) // Otherwise a reader that goes away would end the process.
		return os.Stdout, nil
	case err == nil && !info.Mode().IsRegular():
		return openPipe(path)
	}
	file := &rotatingFile{path: path, maxBytes: maxBytes / Files, now: time.Now}
	return file, file.prepare()
}

// rotatingFile opens its path for each write, so others may move, delete or truncate the file at any time.
type rotatingFile struct {
	path     string
	maxBytes int64 // of one file
	now      func() time.Time
}

// open makes the file and its folder if they are missing.
func (f *rotatingFile) open() (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o750); err != nil {
		return nil, err
	}
	return os.OpenFile(f.path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o640)
}

// prepare finds out now whether the file can be written, and ends a line that a crash cut short.
func (f *rotatingFile) prepare() (err error) {
	file, err := f.open()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil || size == 0 {
		return err
	}
	var last [1]byte
	if _, err := file.ReadAt(last[:], size-1); err != nil {
		return err
	}
	if last[0] != '\n' {
		_, _ = file.WriteString("\n") // A full disk must not keep the service from starting.
	}
	return nil
}

// Write takes back a line that a full disk cuts short, since the next write may go to another file.
func (f *rotatingFile) Write(lines []byte) (n int, err error) {
	if info, err := os.Stat(f.path); err == nil && info.Size() > 0 && info.Size()+int64(len(lines)) > f.maxBytes {
		if err := f.rotate(info.Mode()); err != nil {
			return 0, err
		}
	}
	file, err := f.open()
	if err != nil {
		return 0, err
	}
	n, err = file.Write(lines)
	if part := n - (bytes.LastIndexByte(lines[:n], '\n') + 1); part > 0 {
		if end, err := file.Seek(0, io.SeekCurrent); err == nil && file.Truncate(end-int64(part)) == nil {
			n -= part
		}
	}
	return n, errors.Join(err, file.Close())
}

func (*rotatingFile) Close() error { return nil }

// rotatedLayout is the time format of what a rotated file's name has before its extension.
const rotatedLayout = "-2006-01-02T15-04-05.000-size"

// rotate renames the file that the path leads to, so a symbolic link stays, and makes another with its mode.
func (f *rotatingFile) rotate(mode fs.FileMode) error {
	target, err := filepath.EvalSymlinks(f.path)
	if err != nil {
		return err
	}
	dir, ext := filepath.Dir(target), filepath.Ext(target)
	stem := strings.TrimSuffix(filepath.Base(target), ext)
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var rotated []string // oldest first
	at := f.now().UTC().Truncate(time.Millisecond)
	for _, entry := range entries {
		rest, hasStem := strings.CutPrefix(entry.Name(), stem)
		stamp, hasExt := strings.CutSuffix(rest, ext)
		if then, err := time.Parse(rotatedLayout, stamp); err == nil && hasStem && hasExt {
			rotated = append(rotated, filepath.Join(dir, entry.Name()))
			if !at.After(then) { // Names stay unique and in order, whatever the clock does.
				at = then.Add(time.Millisecond)
			}
		}
	}
	for _, old := range rotated[:max(0, len(rotated)-(Files-2))] {
		if err := os.Remove(old); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := os.Rename(target, filepath.Join(dir, stem+at.Format(rotatedLayout)+ext)); err != nil {
		return err
	}
	if err := f.prepare(); err != nil {
		return err
	}
	_ = os.Chmod(target, mode) // Some file systems have no modes.
	return nil
}
