package valkeytest

import (
	"flag"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Overlap is for the TestMain of tests that mostly wait. It lets so many run at once, however few the cores, unless
// -parallel is given.
func Overlap(tests int) {
	if err := flag.Set("test.parallel", strconv.Itoa(tests)); err != nil {
		panic(err)
	}
}

// Program finds the first of some programs. With none it skips the test, or fails it when CI is true.
func Program(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	missing := strings.Join(names, " or ") + " is not installed; docs/development.md says how"
	if os.Getenv("CI") == "true" {
		t.Fatal(missing)
	}
	t.Skip(missing)
	return ""
}

// MemoryDir is like t.TempDir, but in memory where the system has a folder there. It is for a test that makes thousands
// of writes which each wait for the disk.
func MemoryDir(t *testing.T) string {
	dir, err := os.MkdirTemp("/dev/shm", "feedfit-test")
	if err != nil {
		return t.TempDir()
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// FreePort returns a loopback port to listen on. A connection keeps it in use until the test ends,
// so that the system gives it to nobody else, even while its server is down.
func FreePort(t testing.TB) string {
	t.Helper()
	socket, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	hold := func(conn net.Conn, err error) {
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close() })
	}
	hold(new(net.Dialer).DialContext(t.Context(), "tcp", socket.Addr().String()))
	hold(socket.Accept())
	return strconv.Itoa(socket.Addr().(*net.TCPAddr).Port)
}

// Eventually fails the test if something has not come true within a generous time.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); {
		waited := time.Since(began)
		if waited > 90*time.Second {
			t.Fatal("it never came true that", what)
		}
		time.Sleep(min(5*time.Millisecond+waited/4, 200*time.Millisecond)) // Asking has a cost, so long waits ask seldom.
	}
}
