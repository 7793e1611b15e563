//go:build unix

package eventlog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func open(t *testing.T, path string, maxBytes int64) io.WriteCloser {
	t.Helper()
	out, err := Open(path, maxBytes)
	must(t, err)
	t.Cleanup(func() { out.Close() })
	return out
}

func write(t *testing.T, out io.Writer, lines string) {
	t.Helper()
	_, err := io.WriteString(out, lines)
	must(t, err)
}

// holds checks the joined text of the files that match a pattern.
func holds(t *testing.T, pattern, want string) {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	must(t, err)
	var got []byte
	for _, path := range paths {
		text, err := os.ReadFile(path)
		must(t, err)
		got = append(got, text...)
	}
	if string(got) != want {
		t.Errorf("%s holds %q, want %q", filepath.Base(pattern), got, want)
	}
}

func TestALineThatACrashCutShortIsEnded(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "events.jsonl")
	must(t, os.WriteFile(path, []byte(`{"cut sho`), 0o600))
	write(t, open(t, path, LeastBytes), "next\n")
	holds(t, path, "{\"cut sho\nnext\n")
}

func TestRotationKeepsTheNewestLinesTheLinkAndTheMode(t *testing.T) {
	t.Parallel()
	dir, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	must(t, os.Symlink(filepath.Join(dir, "events.jsonl"), link))
	for _, name := range []string{"events-2020-01-02T03-04-05.678-size.jsonl", "events-mine.txt", "other.jsonl"} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte("old\n"), 0o600))
	}
	out := open(t, link, Files*int64(len("00\n01\n")))
	out.(*rotatingFile).now = func() time.Time { return time.Unix(1e9, 0) } // stuck, and behind the old file's name
	must(t, os.Chmod(link, 0o664))
	var newest string
	for i := range 50 {
		line := fmt.Sprintf("%02d\n", i)
		write(t, out, line)
		if i >= 50-2*Files {
			newest += line
		}
	}
	holds(t, filepath.Join(dir, "events*.jsonl"), newest)
	holds(t, filepath.Join(dir, "events-mine.txt"), "old\n")
	holds(t, filepath.Join(dir, "other.jsonl"), "old\n")
	holds(t, filepath.Join(filepath.Dir(link), "*"), "48\n49\n")
	if info, err := os.Stat(link); err != nil || info.Mode() != 0o664 {
		t.Errorf("the mode has changed: %v, %v", info, err)
	}
}

func TestLinesFollowThePathWhateverBecomesOfTheFile(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(path string) error{
		"deleted":        os.Remove,
		"folder deleted": func(path string) error { return os.RemoveAll(filepath.Dir(path)) },
		"moved":          func(path string) error { return os.Rename(path, path+".1") },
		"truncated":      func(path string) error { return os.Truncate(path, 0) },
		"replaced": func(path string) error {
			return errors.Join(os.Rename(path, path+".1"), os.WriteFile(path, nil, 0o600))
		},
		"linked elsewhere": func(path string) error { return errors.Join(os.Remove(path), os.Symlink("elsewhere", path)) },
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "logs", "events.jsonl")
			out := open(t, path, Files*10)
			for range 3 { // The third goes to a file that rotation made.
				write(t, out, "before\n")
			}
			must(t, change(path))
			write(t, out, "after\n")
			holds(t, path, "after\n")
		})
	}
}

// The limit on a file's size stands in for a full disk. It binds a whole process, so this test runs itself in another.
func TestAFullDiskLeavesNoPartOfALineInAnyFile(t *testing.T) {
	t.Parallel()
	path := os.Getenv("LIMITED_LOG")
	if path == "" {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
		child.Env = append(os.Environ(), "LIMITED_LOG="+filepath.Join(t.TempDir(), "events.jsonl"))
		if output, err := child.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, output)
		}
		return
	}
	var usual syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 10, Max: usual.Max}))
	l, out := &Log{options: unlimited}, open(t, path, LeastBytes)
	l.write(out, []byte("first\nsecond\n"))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
	must(t, os.Rename(path, path+".1"))
	l.write(out, []byte("third\n"))
	holds(t, path+".1", "first\n")
	holds(t, path, "third\n")
	if written, failed := l.Written.Load(), l.Failed.Load(); written != 2 || failed != 1 {
		t.Errorf("%d written and %d failed", written, failed)
	}
}

// It runs alone, since a process that another test is starting would hold the pipe's reading end for a moment.
func TestAPipesReadersMayComeAndGo(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(path, 0o600))
	out := open(t, path, LeastBytes)
	unread := func(want error) {
		t.Helper()
		if n, err := out.Write([]byte("dropped\n")); n != 0 || !errors.Is(err, want) {
			t.Errorf("with no reader, it wrote %d bytes: %v", n, err)
		}
	}
	read := func() {
		t.Helper()
		reader, err := os.OpenFile(path, os.O_RDWR, 0) // This mode does not wait for a writer.
		must(t, err)
		defer reader.Close()
		lines := strings.Repeat("more than a pipe holds\n", 10_000)
		got := make([]byte, len(lines))
		done := make(chan error)
		go func() {
			_, err := io.ReadFull(reader, got)
			done <- err
		}()
		write(t, out, lines)
		if err := <-done; err != nil || string(got) != lines {
			t.Errorf("the reader got other lines: %v", err)
		}
	}
	unread(errNoReader)
	read()
	unread(syscall.EPIPE)
	read()
	must(t, os.Remove(path))
	unread(syscall.EPIPE)
	must(t, syscall.Mkfifo(path, 0o600))
	read()
}

func TestWhatCannotBeWrittenIsRefusedAtOnce(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, os.Symlink("none/events.jsonl", filepath.Join(dir, "link")))
	for path, want := range map[string]error{dir: syscall.EISDIR, filepath.Join(dir, "link"): fs.ErrNotExist} {
		if _, err := Open(path, LeastBytes); !errors.Is(err, want) {
			t.Errorf("%s: %v, want %v", path, err, want)
		}
	}
}
